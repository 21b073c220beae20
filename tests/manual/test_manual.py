"""What can be checked without following the manual, which `follow.py` does."""

import re
import shlex

import pytest
from manual_examples import ROOT, examples, pages, read
from typer.main import get_command

from worldsim.app.cli import app
from worldsim.exporters.cli import app as export_app


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_readme_lists_every_page():
    assert sorted(pages()[1:]) == sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))


@pytest.mark.parametrize("page", pages())
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_every_command_has_the_options_and_scripts_that_it_is_given():
    lines = [line for example in examples() if example.language == "sh" for line in example.commands()]
    parsed = 0
    for words in (shlex.split(line, comments=True) for line in lines):
        assert all((ROOT / word).is_file() for word in words if word.startswith("benchmarks/")), words
        if words[0] == "worldsim-export":
            get_command(export_app).make_context(words[0], words[1:])
        elif "worldsim" in words[:-1]:
            name, *arguments = words[words.index("worldsim") + 1 :]
            get_command(app).commands[name].make_context(name, arguments)
            parsed += 1
    assert parsed > 40
