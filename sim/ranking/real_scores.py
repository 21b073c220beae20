"""Reading a CSV of a real robot's scores: a row for each policy, or for each trial."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import storable
from worldsim.sim.ranking.trials import RealScore, RealScores

LARGEST_FILE = 10_000_000  # bytes
DELIMITERS = ",;\t|"
NAME_COLUMNS = ("policy", "policy name")
VALUE_COLUMNS = ("score", "success", "success rate")  # the first that is there counts
WORDS = dict.fromkeys(("true", "yes", "success"), 1.0) | dict.fromkeys(("false", "no", "failure"), 0.0)
NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,2})?)(%|/[1-9]\d*)?", re.ASCII)


class Table(NamedTuple):
    header: list[str]  # as words
    name_at: int
    value_at: int
    in_percent: bool
    rows: list[tuple[int, list[str]]]  # with their line numbers


def read_real_scores(path: Path, policies: Sequence[str]) -> RealScores:
    """A row's name counts as a policy's whatever its case."""
    table, values, others = _table(path), defaultdict(list), set()
    known = {_plain(name): name for name in policies} | {name: name for name in policies}
    for line, row in table.rows:
        if any(cell.strip() for cell in row[len(table.header) :]):
            raise WorldsimError(
                f"Line {line} of {path} has more cells than the header. Quote a name or number with a comma."
            )
        row = row + [""] * len(table.header)
        name, cell = row[table.name_at].strip(), row[table.value_at]
        if not name and cell.strip():
            raise WorldsimError(f"Line {line} of {path} has a score and no policy.")
        if policy := known.get(name) or known.get(_plain(name)):
            if (value := _number(cell, table.in_percent)) is None:
                raise WorldsimError(
                    f"Line {line} of {path} has {cell!r:.40} for {name}. Write 0.85, 85%, 17/20, yes or no."
                )
            values[policy].append(value)
        elif name and _number(cell, table.in_percent) is not None:
            others.add(name)
    if not values:
        raise WorldsimError(
            f"{path} names none of the policies ({', '.join(policies):.200}). --policy NAME=POLICY names one."
        )
    return RealScores(
        file=storable(path.name),
        of_success=table.header[table.value_at] != "score",
        policies={name: RealScore(value=fmean(rows), rows=len(rows)) for name, rows in values.items()},
        others=sorted(others),
    )


def _table(path: Path) -> Table:
    """Its header is the first line that, with some delimiter, has both columns."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise ValueError(f"it is over {LARGEST_FILE // 10**6} MB")
        text = content.decode("utf-8-sig")
        for delimiter in DELIMITERS:
            reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                header = [" ".join(re.findall(r"[^\W_]+", _plain(cell))) for cell in row]
                name_at, value_at = (_column(header, names) for names in (NAME_COLUMNS, VALUE_COLUMNS))
                if name_at is not None and value_at is not None:
                    rows = [(reader.line_num, cells) for cells in reader if cells != row]
                    return Table(header, name_at, value_at, "%" in row[value_at], rows)
    except UnicodeDecodeError:
        raise WorldsimError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, ValueError, csv.Error) as error:
        raise WorldsimError(f"Cannot read {path}: {one_line(error)}.") from error
    raise WorldsimError(f"{path} needs a header with the columns policy, and score or success.")


def _column(header: list[str], names: Sequence[str]) -> int | None:
    name = next((name for name in names if name in header), None)
    if name and header.count(name) > 1:
        raise ValueError(f"it has two columns called {name}")
    return header.index(name) if name else None


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _number(cell: str, in_percent: bool) -> float | None:
    text = _plain(cell).replace(" ", "").replace("−", "-")
    if not (match := NUMBER.fullmatch(text)):
        return WORDS.get(text)
    value, ending = float(match[1].replace(",", ".")), match[2] or "%" * in_percent
    return value / (100 if ending == "%" else int(ending[1:]) if ending else 1)
