"""Which preset suits the data and the hardware, and telling the user."""

import torch

from worldsim.sim.training.families import Job
from worldsim.sim.training.particles.kinds import KINDS
from worldsim.sim.training.particles.pipeline import first_that_suits
from worldsim.sim.training.play import Play
from worldsim.sim.training.workshop import Plan, Workshop


def choose_preset(asked: str | None, unfinished: Plan | None, job: Job) -> tuple[str, str]:
    """The preset, and why."""
    if job.parent:
        return job.parent.config.recipe.preset, "that of the world to fine-tune"
    if asked:
        return asked, "as asked"
    if unfinished:
        return unfinished.preset, "as before"
    if job.play.spec.has_rays:
        return "walk", "since the state is a camera's pose"
    if job.suits_particles and (preset := first_that_suits(KINDS, job.play)):
        return preset, f"since {KINDS[preset].reason}"
    if job.crew.device.type == "cuda":
        return "fast", "the full model for a GPU"
    return "cpu", "the full model at its smallest, since there is no CUDA GPU"


def announcement(workshop: Workshop, reason: str, play: Play) -> list[str]:
    crew, plan, spec = workshop.crew, workshop.plan, play.spec
    hardware = (
        torch.cuda.get_device_name(crew.device) if crew.device.type == "cuda" else crew.device.type.upper()
    )
    processes = f", in {crew.num_processes} processes" * (crew.num_processes > 1)
    length = f"{plan.steps} steps for each stage" if plan.steps else f"{workshop.left / 60:.1f} minutes"
    episodes, parts = len(play.dataset), len(play.episodes)
    shape = f"{episodes} episode{'s' * (episodes > 1)}" + f", cut into {parts} parts" * (parts > episodes)
    return [
        f"Preset {plan.preset}: {reason}. It will take {length} on the {hardware}{processes}.",
        f"{', '.join(map(str, spec.cameras))} at {spec.rate:g} Hz: {play.lengths.sum() / spec.rate / 60:.0f} "
        f"minutes of play in {shape}, with {len(play.unseen)} held out.",
    ]
