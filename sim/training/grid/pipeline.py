"""From play to a grid model."""

from contextlib import closing

import numpy as np
import torch
from torch import nn

from worldsim.recorders.spec import bounds
from worldsim.sim.arrays import Array
from worldsim.sim.description import Description
from worldsim.sim.grid.engine import painted_back
from worldsim.sim.grid.model import GridModel
from worldsim.sim.learned.folder import Limits
from worldsim.sim.training.board import LOGS, Board
from worldsim.sim.training.grid.latents import LEVELS, Latents, encode_play, require_space
from worldsim.sim.training.grid.motion import ROBOT_RUNS, MotionLesson, RobotLesson, roll_out
from worldsim.sim.training.grid.parent import Parent
from worldsim.sim.training.grid.pictures import PictureLesson, repaint, sample_canvases
from worldsim.sim.training.grid.statistics import least_squares, set_scales, widen_ends
from worldsim.sim.training.optimise import Course
from worldsim.sim.training.play import Play
from worldsim.sim.training.presets import Preset, Regimen
from worldsim.sim.training.workshop import Trained, Workshop

# The shares of the whole time by which each stage ends.
PICTURES_UNTIL, ENCODING_UNTIL, ROBOT_SHARE, DYNAMICS_UNTIL = 0.16, 0.35, 0.14, 0.97
ROBOT_RATE, MOST_ROBOT_PASSES = 0.015, 40  # in more, the sketch would learn the objects by heart
FINE_TUNING = 0.3  # of the usual rates
BACKGROUND_MOMENTS, CALIBRATION_MOMENTS = 99, 32
MOST_STARTS = 200
MARGIN = 1.5  # the alarm's limits, over what held-out play reaches


def train_grid(
    workshop: Workshop, play: Play, preset: Preset, parent: Parent | None, decoder_steps: int | None
) -> Trained | None:
    """None in every process but the first."""
    torch.manual_seed(workshop.plan.seed)
    model, crew = parent.model if parent else GridModel(play.spec, preset.design), workshop.crew
    require_space(workshop, play, model)
    pictures = model.design.pictures.model_copy(
        update={"steps": decoder_steps or model.design.pictures.steps}
    )
    design = model.design.model_copy(update={"pictures": pictures})
    sample = sample_canvases(model, play, play.seen, BACKGROUND_MOMENTS)
    model.background.copy_(torch.from_numpy(np.median(sample, axis=0)))
    with closing(Board(workshop.folder.parent / LOGS if crew.is_main_process else None)) as board:
        seen, held_out = _teach(workshop, play, model.to(crew.device), preset.regimen, board, bool(parent))
    crew.wait_for_everyone()
    if not crew.is_main_process:
        return None
    model.design = design
    actions = [seen.columns.action, held_out.columns.action]
    if parent:
        actions.append(np.stack(bounds(parent.config.description.spec.action)))
    description = Description(spec=play.bounded(np.concatenate(actions)), task=play.task, effectors=())
    weights = {name: value.cpu().numpy() for name, value in model.state_dict().items()} | _starts(seen)
    limits, preview = _limits(workshop, play, model, seen, held_out), model.off_canvas(sample[0])[0]
    return Trained(description, design, weights, limits, preview, len(seen.episodes), seen.lengths.sum(), {})


def _teach(
    workshop: Workshop, play: Play, model: GridModel, regimen: Regimen, board: Board, fine_tuning: bool
) -> tuple[Latents, Latents]:
    def teach(
        stage: str,
        parts: list[nn.Module | None],
        lesson: PictureLesson | RobotLesson | MotionLesson,
        rate: float,
        seconds: float,
        steps: float = np.inf,
    ) -> None:
        model.requires_grad_(False)
        module = nn.ModuleList(part for part in parts if part).requires_grad_(True)
        rate *= FINE_TUNING if fine_tuning else 1
        log = board.loss(stage.lower())
        workshop.teach(
            stage, Course(module, lesson.loss, rate, seconds, steps, lesson.batch, lesson.exam, log)
        )

    setting = workshop.plan.seed, workshop.crew, board
    teach(
        "Pictures",
        [model.encoder, model.decoder],
        PictureLesson(model, play, regimen, *setting),
        regimen.picture_rate,
        workshop.until(PICTURES_UNTIL),
    )
    with torch.no_grad():
        model.empty.copy_(model.encode(model.background[None])[0])
    seen, held_out = encode_play(workshop, play, model, ENCODING_UNTIL)
    if not fine_tuning:
        set_scales(model, seen)
    widen_ends(model, seen)
    teach(
        "Robot",
        [model.robot, model.sketch],
        RobotLesson(model, seen, held_out, *setting),
        ROBOT_RATE,
        ROBOT_SHARE * workshop.left,
        max(MOST_ROBOT_PASSES * seen.lengths.sum() / (3 * ROBOT_RUNS * workshop.crew.num_processes), 300),
    )
    teach(
        "Dynamics",
        [model.dynamics],
        MotionLesson(model, seen, held_out, regimen, *setting),
        regimen.motion_rate,
        workshop.until(DYNAMICS_UNTIL),
    )
    return seen, held_out


def _starts(latents: Latents) -> dict[str, Array]:
    firsts, (state, action, _) = latents.read(latents.firsts[:MOST_STARTS], 1), latents.columns
    return {
        "starts.latent": (firsts.latent[:, 0] / LEVELS).astype(np.float16),
        "starts.state": firsts.state[:, 0],
        "starts.action": least_squares(np.pad(state, ((0, 0), (0, 1)), constant_values=1), action),
    }


@torch.no_grad()
def _limits(workshop: Workshop, play: Play, model: GridModel, seen: Latents, held_out: Latents) -> Limits:
    crew, canvases = workshop.crew, sample_canvases(model, play, play.unseen, CALIBRATION_MOMENTS)
    torch.manual_seed(0)
    painted = repaint(model, torch.from_numpy(canvases).to(crew.device), crew).cpu().numpy()
    fits = map(painted_back, map(model.off_canvas, canvases), map(model.off_canvas, painted))
    rows, state = seen.starts(2), seen.columns.state
    strides = np.abs(state[rows + 1] - state[rows]) / (model.states.unit * model.robot.stride).cpu().numpy()
    doubt = roll_out(model, held_out, crew).readings[..., 2].max().item()
    return Limits(lead=strides.max(initial=0), strains=(MARGIN * doubt,), fit=1 - MARGIN * (1.02 - min(fits)))
