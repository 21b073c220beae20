"""`worldsim eval-world`, for scripts."""

import os
from pathlib import Path
from typing import NamedTuple

from worldsim.recorders import Dataset, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.recorders.files import write_record
from worldsim.recorders.framing import Framing
from worldsim.recorders.hub import is_hub_name, is_in_hub_cache
from worldsim.sim.catalogue import make_env, shipped_worlds, world_folder
from worldsim.sim.evaluation.footage import Footage
from worldsim.sim.evaluation.report import write_report
from worldsim.sim.evaluation.results import HORIZONS, Results
from worldsim.sim.evaluation.trial import Trial
from worldsim.sim.learned.folder import CONFIG, read_config
from worldsim.sim.reports.folder import PAGE, new_folder
from worldsim.sim.scenes import SCENES
from worldsim.sim.world import World

NOT_IN_HUB = (
    "--save-scorecard cannot change a world from the Hub. "
    "Make a copy of your own with `hf download OWNER/NAME --local-dir FOLDER`."
)


class Evaluation(NamedTuple):
    page: Path
    results: Results


def evaluate_world(
    world: World | str | Path,
    dataset: str | Path,
    output: str | Path | None = None,
    *,
    steps: int = HORIZONS[-1],
    episodes: int | None = None,
    only: str | None = None,
    cameras: str | None = None,
    seed: int = 0,
    perceptual: bool = False,
    save_scorecard: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Replay a dataset in a world, and write a report to `output`, by default a new numbered folder."""
    if steps < 1 or seed < 0 or (episodes is not None and episodes < 1):
        raise WorldsimError("Steps and episodes must be at least 1, and the seed at least 0.")
    data, framing = Dataset(dataset), Framing.parse(cameras)
    if save_scorecard and is_hub_name(world):
        raise WorldsimError(NOT_IN_HUB)
    learned = None if isinstance(world, World) or world in SCENES else world_folder(world)
    own = _own(learned) if save_scorecard else None
    world = world if isinstance(world, World) else make_env(world)
    footage = Footage(data, world.data_spec, framing, "look" in world.reset_options)
    if learned and not _is_shipped(learned) and read_config(learned).recipe.dataset == data.path.name:
        footage.notes.append("The world was trained on a dataset of this name. Its own data flatters it.")
    chosen = footage.choose(only, episodes)
    with new_folder(output, f"{Path(world.origin.world or 'world').name}-{data.path.name}") as folder:
        trial = Trial(world, footage, chosen, steps, seed, perceptual)
        results = trial.run(progress)
        write_report(folder, trial, results, progress)
    if own:
        _save_scorecard(own, results, folder)
    return Evaluation(folder / PAGE, results)


def _is_shipped(folder: Path) -> bool:
    return any(map(folder.samefile, shipped_worlds().values()))


def _own(folder: Path | None) -> Path:
    if folder is None or _is_shipped(folder):
        raise WorldsimError("--save-scorecard is for the folder of a world of your own, not a shipped one.")
    if is_in_hub_cache(folder):
        raise WorldsimError(NOT_IN_HUB)
    if not os.access(folder, os.W_OK):
        raise WorldsimError(f"--save-scorecard cannot write in {folder}.")
    return folder


def _save_scorecard(world: Path, results: Results, report: Path) -> None:
    config = read_config(world)
    if config.weights_sha256 != results.weights:
        raise WorldsimError(f"{world} changed meanwhile, so its scorecard stays. The report is in {report}.")
    write_record(report / f"earlier-{CONFIG}", config)
    write_record(world / CONFIG, config.model_copy(update={"scorecard": results.scorecard}))
