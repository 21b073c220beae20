"""MuJoCo, which is an optional extra, and the OpenGL context that it draws in."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from packaging.version import Version

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.extras import missing_extra

__all__ = ["drawing", "mujoco", "no_opengl"]

OLDEST = "4.2"  # as the extra asks
_turn = threading.RLock()


def no_opengl(error: Exception) -> WorldsimError:
    if chosen := os.environ.get("MUJOCO_GL"):
        fix = f"Unset MUJOCO_GL, which is {chosen!r}."
    elif sys.platform == "linux":
        fix = "On Debian or Ubuntu, run: sudo apt install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
    else:
        fix = "Update the graphics driver."
    return WorldsimError(f"MuJoCo cannot start OpenGL ({one_line(error)}). {fix}")


try:
    import mujoco
except ModuleNotFoundError:
    raise missing_extra("This scene", "mujoco") from None
except (AttributeError, RuntimeError) as error:  # importing it loads the library that MUJOCO_GL names
    raise no_opengl(error) from error
if Version(mujoco.__version__) < Version(OLDEST):
    raise missing_extra(f"MuJoCo {mujoco.__version__} is too old. This scene", "mujoco")


@contextmanager
def drawing() -> Iterator[None]:
    """Lends the context to this thread, and then gives the caller's own back."""
    with _turn, _context().as_current():
        yield


@cache
def _context() -> Any:
    """One for the process, so that freeing a scene's buffers cannot free another's of the same number."""
    os.environ.setdefault("LP_NUM_THREADS", "0")  # on pictures this small, Mesa's threads mostly add work
    own_choice = sys.platform != "linux" or os.environ.get("MUJOCO_GL")  # on Linux, that needs a screen
    context = (mujoco if own_choice else import_module("mujoco.egl")).GLContext(1, 1)
    atexit.register(context.free)
    return context
