"""Devices that work as soon as they are plugged in. To add one, add a module that has a `FINDER` class.

The window imports these modules in the background, so slow imports belong at the top of each.
"""

from importlib import import_module
from pkgutil import iter_modules

from worldsim.app.devices.device import Finder


def kinds() -> list[str]:
    return [module.name for module in iter_modules(__path__) if not module.name.startswith("_")]


def finder_of(kind: str) -> type[Finder]:
    finder: type[Finder] = import_module(f"{__name__}.{kind}").FINDER
    return finder
