"""Finding the formats in `writers` and `readers`.

Each is described from its source and imported only when it is used, as most bring a heavy library.
"""

import ast
import pkgutil
import re
from importlib import import_module, resources
from types import ModuleType
from typing import NamedTuple

from worldsim.exporters import writers


class Format(NamedTuple):
    name: str
    title: str
    use: str  # what an export is for, or what to give an import
    holds_video: bool
    module: str

    def load(self) -> ModuleType:
        return import_module(self.module)


def formats_in(folder: ModuleType) -> list[Format]:
    modules = (found.name for found in pkgutil.iter_modules(folder.__path__) if not found.ispkg)
    return [_described(folder, module) for module in modules if not module.startswith("_")]


def _described(folder: ModuleType, module: str) -> Format:
    source = ast.parse((resources.files(folder) / f"{module}.py").read_bytes())
    name = re.sub(r"(?<=\d)_(?=\d)", ".", module).replace("_", "-")
    title, _, use = (ast.get_docstring(source) or name).splitlines()[0].removesuffix(".").partition(". ")
    constants = [ast.unparse(line) for line in source.body if isinstance(line, ast.Assign)]
    return Format(name, title, use, "HOLDS_VIDEO = True" in constants, f"{folder.__name__}.{module}")


FORMATS = {found.name: found for found in sorted(formats_in(writers), key=lambda f: not f.holds_video)}
