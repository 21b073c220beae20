"""`worldsim datasets`"""

import json
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from worldsim.recorders.console import print_table, printable, progress_bars
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import visible_entries
from worldsim.recorders.home import DATASET_FILE, home

if TYPE_CHECKING:
    from worldsim.recorders import Dataset, Episode

TASK_LETTERS = 60  # shown in a table; --json has the whole text
MANY = 500  # episodes, whose editing is worth a progress bar


class Success(StrEnum):
    yes = "yes"
    no = "no"
    unknown = "unknown"


SUCCESS = {Success.yes: True, Success.no: False, Success.unknown: None}
SUCCESS_WORDS = {True: "yes", False: "no", None: "-"}


def datasets(
    dataset: Annotated[str | None, Argument(help="A name or a path. Without it, list all datasets.")] = None,
    episodes: Annotated[
        list[str] | None, Option(help="Only these: numbers from the list, such as 0,3,10-19, or ids, or all.")
    ] = None,
    task: Annotated[str | None, Option(help="Set their task text.")] = None,
    success: Annotated[Success | None, Option(help="Label them.", case_sensitive=False)] = None,
    trim: Annotated[
        str | None,
        Option(metavar="START:STOP", help="Use only these recorded rows: 5:120, :-10, or : for all again."),
    ] = None,
    remove: Annotated[bool, Option("--remove", help="Take them out of use. Nothing is deleted.")] = False,
    keep: Annotated[bool, Option("--keep", help="Put removed, recovered or broken ones into use.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take back the last edit of each.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """List datasets, or list, label, trim and remove one's episodes.

    \b
    Examples:
      worldsim datasets
      worldsim datasets demos
      worldsim datasets demos --episodes 3,7-9 --success yes
      worldsim datasets demos --episodes 4 --remove
      worldsim datasets demos --episodes 4 --undo
    """
    from worldsim.recorders import Dataset
    from worldsim.recorders.selection import select_episodes

    editing = remove or keep or any(value is not None for value in (task, success, trim))
    if remove and keep:
        raise WorldsimError("Give either --remove or --keep.")
    if undo and editing:
        raise WorldsimError("--undo goes alone: make other changes in a command of their own.")
    if dataset is None:
        if editing or undo or episodes is not None:
            raise WorldsimError("Name the dataset: worldsim datasets NAME --episodes ...")
        _list_datasets(as_json)
        return
    if (editing or undo) and episodes is None:
        raise WorldsimError("Say which episodes to change, such as --episodes 0,3,10-19 or --episodes all.")

    opened = Dataset(dataset)
    chosen = select_episodes(opened, "all" if episodes is None else ",".join(episodes))
    if undo:
        if unedited := [number for number, episode in chosen.items() if not opened.edits(episode.id)]:
            raise WorldsimError(f"Episode {unedited[0]} has no edit to undo. Nothing was changed.")
        chosen = {number: opened.undo(episode.id) for number, episode in _counted(chosen)}
    elif editing:
        trims = {number: None if trim is None else _rows(trim, number, e) for number, e in chosen.items()}
        chosen = {
            number: opened.edit(
                episode.id,
                task=task,
                success=SUCCESS[success] if success else ...,
                rows=trims[number],
                removed=remove if remove or keep else None,
                kept=True if keep and episode.held else None,
            )
            for number, episode in _counted(chosen)
        }
    _list_episodes(opened, chosen, as_json)


def _counted(chosen: dict[int, "Episode"]) -> Iterator[tuple[int, "Episode"]]:
    if len(chosen) < MANY:
        yield from chosen.items()
        return
    with progress_bars() as progress:
        for done, item in enumerate(chosen.items(), 1):
            yield item
            progress("Labelling", done / len(chosen))


def _rows(trim: str, number: int, episode: "Episode") -> range:
    try:
        start, stop = (int(part) if part.strip() else None for part in trim.split(":"))
    except ValueError:
        raise WorldsimError(f"--trim takes START:STOP, such as 5:120 or :-10, not {trim!r}.") from None
    if not (rows := range(episode.recorded)[start:stop]):
        raise WorldsimError(f"--trim {trim} leaves none of the {episode.recorded} rows of episode {number}.")
    return rows


def _status(episode: "Episode") -> str:
    return "removed" if episode.removed else episode.held or "in use"


def _totals(dataset: "Dataset") -> dict[str, Any]:
    steps = sum(map(len, dataset))
    removed = sum(episode.removed for episode in dataset.all_episodes)
    return {
        "name": dataset.path.name,
        "path": str(dataset.path),
        "in_use": len(dataset),
        "successes": sum(episode.success is True for episode in dataset),
        "held": len(dataset.all_episodes) - len(dataset) - removed,
        "removed": removed,
        "waiting": dataset.waiting,
        "steps": steps,
        "seconds": steps / dataset.spec.rate,
        "spec": dataset.spec.model_dump(),
    }


def _list_datasets(as_json: bool) -> None:
    folder = home() / "datasets"
    found = [_describe(path) for path in visible_entries(folder) if (path / DATASET_FILE).exists()]
    if as_json:
        print(json.dumps(found))
        return
    if not found:
        print(printable(f"There are no datasets in {folder}. Run `worldsim` to record one."))
        return
    header = ("dataset", "episodes", "successes", "held", "removed", "length", "robot", "rate", "cameras")
    if readable := [totals for totals in found if "error" not in totals]:
        print_table(header, map(_dataset_row, readable))
    for totals in found:
        if note := totals.get("error") or _waiting_note(totals):
            print(printable(f"{totals['name']}: {note}"))


def _describe(path: Path) -> dict[str, Any]:
    from worldsim.recorders import Dataset

    try:
        return _totals(Dataset(path))
    except (WorldsimError, OSError) as error:  # one damaged dataset hides no other
        return {"name": path.name, "path": str(path), "error": one_line(error)}


def _dataset_row(totals: dict[str, Any]) -> Sequence[object]:
    spec = totals["spec"]
    cameras = ", ".join("{name} {width}×{height}".format_map(camera) for camera in spec["cameras"])
    counts = (totals[key] for key in ("name", "in_use", "successes", "held", "removed"))
    return *counts, _clock(totals["seconds"]), spec["robot_type"], f"{spec['rate']:g} Hz", cameras


def _list_episodes(dataset: "Dataset", chosen: dict[int, "Episode"], as_json: bool) -> None:
    totals = _totals(dataset)
    if as_json:
        print(json.dumps(totals | {"episodes": [_episode_json(*item) for item in chosen.items()]}))
        return
    if chosen:
        header = ("#", "id", "steps", "success", "status", "from", "driver", "task")
        print_table(header, (_episode_row(*item) for item in chosen.items()))
    summary = "{path}: {in_use} in use ({successes} successful), {held} held, {removed} removed"
    print(printable(f"{summary.format_map(totals)}; {_clock(totals['seconds'])} in use."))
    if totals["held"]:
        print("Recovered and broken episodes stay out of exports until you --keep them.")
    if note := _waiting_note(totals):
        print(note)


def _episode_json(number: int, episode: "Episode") -> dict[str, Any]:
    return {
        "number": number,
        "id": episode.id,
        "status": _status(episode),
        "steps": len(episode),
        "rows": [episode.rows.start, episode.rows.stop],
        "recorded": episode.recorded,
        "task": episode.task,
        "success": episode.success,
        "origin": vars(episode.origin),
    }


def _episode_row(number: int, episode: "Episode") -> Sequence[object]:
    rows, origin, task = episode.rows, episode.origin, episode.task
    trimmed = f" ({rows.start}:{rows.stop} of {episode.recorded})" if len(rows) < episode.recorded else ""
    return (
        number,
        episode.id,
        f"{len(rows)}{trimmed}",
        SUCCESS_WORDS[episode.success],
        _status(episode),
        origin.world or origin.kind,
        origin.driver or "-",
        task if len(task) <= TASK_LETTERS else f"{task[: TASK_LETTERS - 3]}...",
    )


def _waiting_note(totals: dict[str, Any]) -> str | None:
    if not totals["waiting"]:
        return None
    return f"Takes that are safe, and wait until the disk has room and can be written: {totals['waiting']}."


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
