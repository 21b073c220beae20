"""From posed play to a pose-conditioned model."""

from contextlib import closing

import numpy as np
import torch
from safetensors.torch import load
from torch import nn

from worldsim.recorders.poses import twists_along, usual_down
from worldsim.recorders.spec import Spec, with_bounds
from worldsim.sim.arrays import Array
from worldsim.sim.description import Description
from worldsim.sim.evaluation.footage import LOOK
from worldsim.sim.learned.folder import Limits, write_arrays
from worldsim.sim.training.board import LOGS, Board
from worldsim.sim.training.optimise import Course
from worldsim.sim.training.play import Play
from worldsim.sim.training.workshop import Trained, Workshop
from worldsim.sim.training.worldcam.decorating import DecorLesson
from worldsim.sim.training.worldcam.lesson import STAGES, Lesson, Moments
from worldsim.sim.training.worldcam.shaping import ShapeLesson, refined
from worldsim.sim.training.worldcam.survey import agreement, survey
from worldsim.sim.training.worldcam.walks import Walks
from worldsim.sim.worldcam.design import PosedDesign
from worldsim.sim.worldcam.engine import Start, start_weights
from worldsim.sim.worldcam.layout import Layout
from worldsim.sim.worldcam.model import PosedModel
from worldsim.sim.worldcam.rays import cameras_at
from worldsim.sim.worldcam.region import Region
from worldsim.sim.worldcam.walker import key_steps

SURVEY_RATE, SURVEY_PICTURES = 1.2, (150, 2500)  # for each second of the whole time, within these
CELLS_EACH, CELLS = 150, (10_000, 150_000)  # for each picture surveyed, within these
SHAPING = (("Layout", 0.1, 1, 0.05), ("Detail", 0.34, 2, 0.02))  # until, how much finer, and the rate
DECOR_UNTIL, DECOR_RATE = 0.46, 1e-2
RATE = 2e-3
LEAST_AGREEMENT = 0.65  # one place gives over 0.8, and clips in unrelated coordinates about 0.5
MOST_STRIDES, LEAST_TURN = 3, 0.2  # that one step may take, whatever the play did; the second in radians
TEXT_WIDTH, GUIDANCE = 32, 2.0
START_BYTES, FEW_EPISODES = 3.2e6, 10  # of so few, a start remembers all


def train_posed(workshop: Workshop, play: Play, design: PosedDesign) -> Trained | None:
    """None in every process but the first."""
    walks, crew = Walks(play), workshop.crew
    torch.manual_seed(workshop.plan.seed)
    layout = _learn_layout(workshop, walks)
    torch.manual_seed(workshop.plan.seed)
    model = PosedModel(play.spec, _fitted(design, layout, play)).to(crew.device)
    model.layout = layout.requires_grad_(False)
    cameras = torch.cat(walks.cameras).to(crew.device)
    nearness = [layout.nearness(camera, walks.lens, 16, 16) for camera in cameras[:: 1 + len(cameras) // 50]]
    model.unit.copy_(1 / torch.stack(nearness).median())
    decor = DecorLesson(model, walks)
    workshop.teach(
        "Decor", Course(model.decor, decor.loss, DECOR_RATE, workshop.until(DECOR_UNTIL), exam=decor.exam)
    )
    taught = nn.ModuleList(part for part in model.children() if part not in (layout, model.decor))
    moments = Moments(model, walks)
    with closing(Board(workshop.folder.parent / LOGS if crew.is_main_process else None)) as board:
        for stage in STAGES:
            lesson, log = Lesson(moments, stage, crew, board), board.loss(stage.name.lower())
            seconds = workshop.until(stage.until)
            workshop.teach(stage.name, Course(taught, lesson.loss, RATE, seconds, exam=lesson.exam, log=log))
    crew.wait_for_everyone()
    if not crew.is_main_process:
        return None
    region = Region.around(np.concatenate(walks.poses)[:, :3], walks.stride)
    weights = {name: _stored(name, value) for name, value in model.state_dict().items()}
    weights |= {"region.outside": region.outside.astype(np.float16), "region.box": region.box}
    starts, preview = _starts(model, walks)
    description = Description(spec=_bounded(walks, region), task=play.task, effectors=())
    steps, limits = int(play.lengths[play.seen].sum()), Limits(lead=0, strains=(), fit=0)
    return Trained(description, model.design, weights | starts, limits, preview, len(play.seen), steps, {})


def _learn_layout(workshop: Workshop, walks: Walks) -> Layout:
    saved, seed, crew = workshop.folder / "survey.safetensors", workshop.plan.seed, workshop.crew
    if crew.is_main_process and not saved.exists():
        count = int(np.clip(workshop.plan.steps or SURVEY_RATE * workshop.seconds, *SURVEY_PICTURES))
        first = survey(
            walks, count, int(np.clip(CELLS_EACH * count, *CELLS)), seed, workshop.reporter("Survey")
        )
        write_arrays(saved, {name: value.numpy() for name, value in first.state_dict().items()})
    crew.wait_for_everyone()
    state = load(saved.read_bytes())
    layout = Layout.of(state["distances"], state["box"][:3], float(state["box"][3])).to(crew.device)
    if (share := agreement(walks, layout)) < LEAST_AGREEMENT:
        workshop.say(
            f"One shape explains only {share:.0%} of the depths in these pictures, so expect smears. "
            "All episodes must show one place, in one set of coordinates, with poses from camera to world."
        )
    for stage, until, finer, rate in SHAPING:
        layout = refined(layout, finer)
        workshop.teach(stage, Course(layout, ShapeLesson(layout, walks).loss, rate, workshop.until(until)))
    return refined(layout, 1)


def _fitted(design: PosedDesign, layout: Layout, play: Play) -> PosedDesign:
    """With the layout's size, and with text where the episodes have more than one."""
    design = design.model_copy(update={"cells": tuple(layout.distances.shape)})
    if len({episode.task for episode in play.episodes}) == 1:
        return design
    dit = design.dit.model_copy(update={"text": TEXT_WIDTH})
    return design.model_copy(
        update={"dit": dit, "window": design.window.model_copy(update={"guidance": GUIDANCE})}
    )


def _stored(name: str, value: torch.Tensor) -> Array:
    return (value.half() if value.numel() > 4 else value).cpu().numpy()


def _starts(model: PosedModel, walks: Walks) -> tuple[dict[str, Array], Array]:
    """And the picture at which the first begins."""
    play, weights, shown = walks.play, dict[str, Array](), []
    for number, episode in enumerate(play.order.tolist()):
        poses = walks.poses[episode][: LOOK if len(play.episodes) >= FEW_EPISODES else None]
        steps = key_steps(model, cameras_at(poses))
        frames = [walks.frame(episode, step) for step in steps]
        more = start_weights(number, Start(frames, poses[steps], play.episodes[episode].task))
        if weights and sum(part.nbytes for part in (weights | more).values()) > START_BYTES:
            break
        weights |= more
        shown.append(frames[-1])
    return weights, shown[0]


def _bounded(walks: Walks, region: Region) -> Spec:
    """The state spans the region. Twists reach as far either way, and along each axis, as any in the play."""
    spec, poses = walks.play.spec, np.concatenate(walks.poses)
    corner, cell = region.box[:3], region.box[3]
    lows, highs = [*corner, *[-1] * 4], [*(corner + cell * np.array(region.outside.shape)), *[1] * 4]
    largest = np.abs(np.concatenate(list(map(twists_along, walks.poses)))).reshape(-1, 2, 3).max(axis=(0, 2))
    reach = np.repeat(
        [min(1.001 * largest[0], MOST_STRIDES * walks.stride), max(1.001 * largest[1], LEAST_TURN)], 3
    )
    state, action = with_bounds(spec.state, lows, highs), with_bounds(spec.action, -reach, reach)
    return spec.model_copy(update={"state": state, "action": action, "down": spec.down or usual_down(poses)})
