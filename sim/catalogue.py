"""Finding worlds by name. Nothing heavy is imported until one is opened."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from worldsim import assets
from worldsim.recorders.errors import WorldsimError
from worldsim.recorders.files import LARGEST_RECORD, storable, visible_entries
from worldsim.recorders.home import home, typed_path
from worldsim.recorders.hub import Repository, is_hub_name
from worldsim.sim.learned.folder import CONFIG, PREVIEW, WEIGHTS, read_config
from worldsim.sim.scenes import PREFIX, SCENES, open_scene, scene_folder, scene_task

if TYPE_CHECKING:
    from worldsim.sim.world import World

HUB_FILES = {CONFIG: LARGEST_RECORD, WEIGHTS: 4_000_000_000, PREVIEW: 16_000_000}  # with their most bytes


class WorldEntry(NamedTuple):
    name: str  # as `make_env` takes it
    kind: Literal["learned", "physics"]
    task: str
    picture: Path | None
    scorecard: dict[str, float]


def list_worlds() -> list[WorldEntry]:
    """The shipped worlds, those in the `worlds` folder of the user's own, and the scenes."""
    own = {str(path): path for path in visible_entries(home() / "worlds") if (path / CONFIG).is_file()}
    entries = []
    for name, folder in (shipped_worlds() | own).items():
        with suppress(WorldsimError):  # opening a damaged world names the damage
            config = read_config(folder)
            picture = folder / PREVIEW if (folder / PREVIEW).is_file() else None
            entries.append(WorldEntry(name, "learned", config.description.task, picture, config.scorecard))
    twins = {PREFIX + entry.name: entry.picture for entry in entries}
    for name in SCENES:
        picture = scene_folder(name) / PREVIEW
        shown = picture if picture.is_file() else twins.get(name)
        entries.append(WorldEntry(name, "physics", scene_task(name), shown, {}))
    return entries


def shipped_worlds() -> dict[str, Path]:
    return {path.name: path for path in visible_entries(Path(assets.__file__).with_name("worlds"))}


def world_folder(name: str | Path, offline: bool = False) -> Path:
    """The folder of a learned world. A shipped name wins over a local folder, which is `./name`.

    An `hf://` world is downloaded, or if `offline` only looked for in the cache.
    """
    if is_hub_name(name):
        return _hub_folder(Repository.named(name, "model"), offline)
    shipped = shipped_worlds()
    if isinstance(name, str) and name in shipped:
        return shipped[name]
    folder = typed_path(name)
    if not str(name) or not folder.is_dir():
        known = ", ".join([*shipped, *SCENES])
        raise WorldsimError(
            f"There is no world called {str(name)!r}. Use {known}, a world's folder, or hf://owner/name."
        )
    return folder


def make_env(name: str | Path = "pusht") -> "World":
    """Open a shipped world, a physics scene, the folder of a trained world, or `hf://owner/name`."""
    if isinstance(name, str) and name in SCENES:
        return open_scene(name)
    folder = world_folder(name)
    from worldsim.sim.learned.world import LearnedWorld

    return LearnedWorld(folder, storable(lasting_name(name, folder)))


def lasting_name(name: str | Path, folder: Path) -> str:
    """What finds a learned world again from any working folder."""
    return str(name if is_hub_name(name) or name in shipped_worlds() else folder)


def _hub_folder(repository: Repository, offline: bool) -> Path:
    """The config comes first, so that a world which cannot be opened costs no large download."""
    sizes = None if offline else repository.sizes()
    if sizes is not None:
        _require_world_files(repository.name, sizes)
    offline = sizes is None  # a file of unknown size is never downloaded
    folder = repository.fetch_file(CONFIG, offline).parent
    try:
        read_config(folder)
    except WorldsimError as error:
        raise WorldsimError(str(error).replace(str(folder), repository.name)) from error
    commit = repository._replace(revision=folder.name)  # the branch may move meanwhile
    rest = {file: sizes[file] for file in (WEIGHTS, PREVIEW) if file in sizes} if sizes else {WEIGHTS: 0}
    commit.require_room(rest)
    for file in rest:
        commit.fetch_file(file, offline)
    return folder


def _require_world_files(name: str, sizes: dict[str, int]) -> None:
    for file in (CONFIG, WEIGHTS):
        if file not in sizes:
            raise WorldsimError(f"{name} is not a world: it has no {file}.")
    for file, most in HUB_FILES.items():
        if sizes.get(file, 0) > most:
            raise WorldsimError(
                f"{name} has a {file} of {sizes[file] / 1e6:,.1f} MB, and the limit is {most / 1e6:,.0f} MB."
            )
