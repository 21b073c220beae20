"""Finding the formats in `writers` and `readers`.

Each is described from its source and imported only when it is used, as most bring a heavy library.
"""

import ast
import pkgutil
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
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
    modules = pkgutil.iter_modules(folder.__path__, f"{folder.__name__}.")
    return [_described(module.name) for module in modules if "._" not in module.name]


def _described(module: str) -> Format:
    found = find_spec(module)
    assert found and found.origin
    source = ast.parse(Path(found.origin).read_bytes(), found.origin)
    name = re.sub(r"(?<=\d)_(?=\d)", ".", module.rpartition(".")[2]).replace("_", "-")
    title, _, use = (ast.get_docstring(source) or name).splitlines()[0].removesuffix(".").partition(". ")
    constants = [ast.unparse(line) for line in source.body if isinstance(line, ast.Assign)]
    return Format(name, title, use, "HOLDS_VIDEO = True" in constants, module)


FORMATS = {found.name: found for found in sorted(formats_in(writers), key=lambda f: not f.holds_video)}
