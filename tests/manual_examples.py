"""The manual's examples. Words after a fence's language say how each is followed.

file=PATH      save it, in the package if the path begins with one of its folders
in=FOLDER      run it there
extra=NAME     install this extra first
unrun="why"    only check its options
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Example(NamedTuple):
    page: str
    language: str
    marks: dict[str, str]
    text: str

    def commands(self):
        """Each line of a shell example that holds a command."""
        return [line for line in self.text.replace("\\\n", " ").splitlines() if shlex.split(line, True)]


def pages():
    """In the order of the README's tables, which is the order to read them in."""
    listed = re.findall(r"^\| \[.*?\]\((docs/[\w-]+\.md)\)", read("README.md"), re.MULTILINE)
    return ["README.md", *listed]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(*chosen):
    return [
        Example(page, language, dict(mark.split("=", 1) for mark in shlex.split(marks)), text)
        for page in chosen or pages()
        for language, marks, text in re.findall(r"^```(\w+)(.*)\n((?s:.*?))^```", read(page), re.MULTILINE)
    ]
