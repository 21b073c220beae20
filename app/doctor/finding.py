"""What a check says."""

import sys
from collections.abc import Callable, Iterable
from importlib.metadata import PackageNotFoundError, version
from typing import Literal, NamedTuple, TypeAlias

# "note": worldsim works, but without something. "problem": a part of it does not work.
Status: TypeAlias = Literal["ok", "note", "problem"]


class Finding(NamedTuple):
    status: Status
    detail: str
    fix: str | None = None


Check: TypeAlias = Callable[[], Iterable[Finding]]


def pip(*arguments: str) -> str:
    """The command, for the Python that worldsim runs on."""
    words = (sys.executable, "-m", "pip", *arguments)
    return " ".join(f'"{word}"' if set(word) & set(" <>") else word for word in words)


def reinstall(*packages: str) -> str:
    """Keeps the version that is there, since the newest may be one that worldsim cannot use."""

    def pinned(package: str) -> str:
        try:
            return f"{package}=={version(package)}"
        except PackageNotFoundError:
            return package

    return f"Run: {pip('install', '--force-reinstall', '--no-deps', *map(pinned, packages))}"
