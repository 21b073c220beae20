"""Optional packages, which are imported only when they are used."""

import sys

from worldsim.recorders.errors import WorldsimError


def missing_extra(needer: str, extra: str) -> WorldsimError:
    """The error that gives the install command. It names this Python, which is often not on the PATH."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return WorldsimError(
        f'{needer} needs the {extra} extra. Run: {python} -m pip install "worldsim[{extra}]"'
    )
