"""Which preset suits the data and the hardware, and telling the user."""

import torch
from accelerate import Accelerator

from worldsim.recorders import WorldsimError
from worldsim.sim.training.grid.parent import Parent
from worldsim.sim.training.particles.kinds import KINDS
from worldsim.sim.training.particles.pipeline import suits
from worldsim.sim.training.play import Play
from worldsim.sim.training.presets import GRIDS, POSED
from worldsim.sim.training.workshop import Plan, Workshop
from worldsim.sim.training.worldcam.walks import require_poses


def choose_preset(
    asked: str | None,
    parent: Parent | None,
    unfinished: Plan | None,
    play: Play,
    crew: Accelerator,
    grid_options: int | None,
) -> tuple[str, str]:
    """The preset, and why."""
    if parent:
        return parent.config.recipe.preset, "that of the world to fine-tune"
    if asked:
        return asked, "as asked"
    if unfinished:
        return unfinished.preset, "as before"
    if play.spec.has_rays:
        return "walk", "since the state is a camera's pose"
    if crew.num_processes == 1 and not grid_options:
        for preset, kind in KINDS.items():
            if suits(kind, play):
                return preset, f"since {kind.reason}"
    if crew.device.type == "cuda":
        return "fast", "the full model for a GPU"
    return "cpu", "the full model at its smallest, since there is no CUDA GPU"


def require_fit(preset: str, play: Play, crew: Accelerator, steps: int | None, jumps: int | None) -> None:
    if preset in POSED:
        require_poses(play.spec)
        if jumps:
            raise WorldsimError(f"The {preset} preset takes no --decoder-steps.")
    if design := POSED.get(preset) or (GRIDS[preset].design if preset in GRIDS else None):
        if excess := design.too_large(play.spec):
            raise WorldsimError(
                f"This is too much for {preset}: {excess}. Lower --size, or use fewer --cameras."
            )
    elif crew.num_processes > 1 or steps or jumps:
        raise WorldsimError("Particles train in one process, and take neither --steps nor --decoder-steps.")
    else:
        KINDS[preset].require_shape(play.spec)


def announcement(workshop: Workshop, reason: str, play: Play) -> list[str]:
    crew, plan, spec = workshop.crew, workshop.plan, play.spec
    hardware = (
        torch.cuda.get_device_name(crew.device) if crew.device.type == "cuda" else crew.device.type.upper()
    )
    processes = f", in {crew.num_processes} processes" * (crew.num_processes > 1)
    length = f"{plan.steps} steps for each stage" if plan.steps else f"{workshop.left / 60:.1f} minutes"
    return [
        f"Preset {plan.preset}: {reason}. It will take {length} on the {hardware}{processes}.",
        f"{', '.join(map(str, spec.cameras))} at {spec.rate:g} Hz: {play.lengths.sum() / spec.rate / 60:.0f} "
        f"minutes of play in {len(play.episodes)} episodes, of which {len(play.unseen)} are held out.",
    ]
