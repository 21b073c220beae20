"""From a dataset to a world's folder."""

import hashlib
import math
import time
from collections.abc import Callable
from pathlib import Path

import cv2
from accelerate import Accelerator

from worldsim.recorders import Dataset, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.recorders.files import storable, write_record
from worldsim.recorders.framing import Framing
from worldsim.recorders.home import typed_path
from worldsim.sim.accelerator import best_device, has_bf16
from worldsim.sim.learned.folder import CONFIG, PREVIEW, WEIGHTS, Recipe, WorldConfig, write_arrays
from worldsim.sim.training.choice import announcement, choose_preset
from worldsim.sim.training.families import FAMILIES, Job
from worldsim.sim.training.grid.parent import read_parent
from worldsim.sim.training.play import Play
from worldsim.sim.training.presets import MINUTES
from worldsim.sim.training.scorecard import scorecard
from worldsim.sim.training.workshop import (
    Plan,
    Trained,
    Voice,
    Workshop,
    open_workshop,
    require_room,
    unfinished_plan,
)

LEAST_MINUTES, MOST_MINUTES = 0.25, 100_000


def _silent(line: str) -> None:
    """For callers that show nothing."""


def train_world(
    dataset: str | Path,
    output: str | Path,
    preset: str | None = None,
    minutes: float | None = None,
    *,
    steps: int | None = None,
    parent: str | Path | None = None,
    decoder_steps: int | None = None,
    seed: int = 0,
    framing: Framing | None = None,
    progress: Progress = no_progress,
    say: Callable[[str], None] = _silent,
    began: float | None = None,
) -> WorldConfig | None:
    """Train within `minutes` of the monotonic time `began`, or carry on the training in `output`.

    Under torchrun, only the first process speaks and returns the world's config.
    """
    began, output, framing = began or time.monotonic(), typed_path(output).absolute(), framing or Framing()
    _check_options(preset, minutes, steps, decoder_steps)
    require_room(output)
    origin = read_parent(parent, preset, framing) if parent is not None else None
    play = Play(Dataset(dataset), framing, seed, origin.config.description.spec if origin else None)
    device = best_device()
    crew = Accelerator(cpu=device.type == "cpu", mixed_precision="bf16" if has_bf16(device) else "no")
    voice = Voice(progress, say) if crew.is_main_process else Voice(no_progress, _silent)
    job = Job(play, crew, origin, steps, decoder_steps)
    preset, reason = choose_preset(preset, unfinished_plan(output), job)
    cautions = FAMILIES[preset].check(preset, job)
    seconds = math.inf if steps else 60 * (minutes or MINUTES[preset])
    plan = Plan(
        episodes=hashlib.sha256(repr([(e.id, e.rows) for e in play.episodes]).encode()).hexdigest(),
        framing=framing,
        preset=preset,
        seed=seed,
        parent=origin.config.weights_sha256 if origin else None,
        steps=steps,
    )
    with open_workshop(output, plan, seconds, began, crew, voice) as workshop:
        for line in (*cautions, *announcement(workshop, reason, play)):
            voice.say(line)
        trained = FAMILIES[preset].train(workshop, job)
        if trained is None:
            return None
        recipe = Recipe(
            dataset=storable(play.dataset.path.name),
            episodes=trained.episodes,
            steps=trained.steps,
            minutes=round(workshop.spent / 60, 1) if steps else seconds / 60,
            seed=seed,
            preset=preset,
            parent=plan.parent,
        )
        return _write_world(output, workshop, play, trained, recipe)


def _check_options(preset: str | None, minutes: float | None, steps: int | None, jumps: int | None) -> None:
    if preset == "worldcam":
        raise WorldsimError(
            "The worldcam preset is a released model, and is not trained here. Use `worldsim render`."
        )
    if preset is not None and preset not in MINUTES:
        raise WorldsimError(f"There is no preset called {preset!r}. Use {', '.join(MINUTES)}.")
    if minutes is not None and not LEAST_MINUTES <= minutes <= MOST_MINUTES:
        raise WorldsimError(f"--minutes must be from {LEAST_MINUTES} to {MOST_MINUTES}, not {minutes:g}.")
    if steps is not None and (steps < 1 or minutes is not None):
        raise WorldsimError("--steps must be at least 1, and takes the place of --minutes.")
    if jumps not in (None, 1, 2, 3):
        raise WorldsimError(f"--decoder-steps must be 1, 2 or 3, not {jumps}.")


def _write_world(
    output: Path, workshop: Workshop, play: Play, trained: Trained, recipe: Recipe
) -> WorldConfig:
    config = WorldConfig(
        description=trained.description,
        model=trained.design,
        limits=trained.limits,
        recipe=recipe,
        scorecard=trained.scorecard,
        weights_sha256=write_arrays(workshop.folder / WEIGHTS, trained.weights),
    )
    if not config.scorecard and len(play.unseen):  # measured on the world as it will be played
        write_record(workshop.folder / CONFIG, config)
        config = config.model_copy(update={"scorecard": scorecard(workshop, play)})
    (workshop.folder / WEIGHTS).replace(output / WEIGHTS)
    (output / PREVIEW).write_bytes(cv2.imencode(".png", trained.preview[..., ::-1])[1].tobytes())
    write_record(output / CONFIG, config)  # last, since it makes the folder a world
    return config
