"""The families of model, as training sees them. Each checks a job in its own way, and then trains it."""

from collections.abc import Callable
from typing import NamedTuple

from accelerate import Accelerator

from worldsim.recorders import WorldsimError
from worldsim.sim.training.grid.needs import require_memory
from worldsim.sim.training.grid.parent import Parent
from worldsim.sim.training.grid.pipeline import train_grid
from worldsim.sim.training.particles.kinds import KINDS
from worldsim.sim.training.particles.pipeline import train_particles
from worldsim.sim.training.play import Play
from worldsim.sim.training.presets import GRIDS, POSED
from worldsim.sim.training.workshop import Trained, Workshop
from worldsim.sim.training.worldcam.pipeline import train_posed
from worldsim.sim.training.worldcam.walks import require_poses


class Job(NamedTuple):
    play: Play
    crew: Accelerator
    parent: Parent | None
    steps: int | None
    decoder_steps: int | None

    @property
    def suits_particles(self) -> bool:
        return self.crew.num_processes == 1 and not self.steps and not self.decoder_steps


class Family(NamedTuple):
    check: Callable[[str, Job], list[str]]  # refuses the job for a preset, or gives cautions
    train: Callable[[Workshop, Job], Trained | None]  # None in every process but the first


def _check_particles(preset: str, job: Job) -> list[str]:
    if not job.suits_particles:
        raise WorldsimError("Particles train in one process, and take neither --steps nor --decoder-steps.")
    KINDS[preset].require_shape(job.play.spec)
    return job.play.check()


def _train_particles(workshop: Workshop, job: Job) -> Trained:
    return train_particles(KINDS[workshop.plan.preset], workshop, job.play)


def _check_grid(preset: str, job: Job) -> list[str]:
    play, (design, regimen) = job.play, GRIDS[preset]
    design = job.parent.model.design if job.parent else design
    _refuse_excess(preset, design.too_large(play.spec))
    require_memory(play.spec, design, regimen, job.crew.device)
    cautions = (job.parent.cautions(play) if job.parent else []) + play.check()
    if min(play.lengths[kind].max() for kind in (play.seen, play.unseen)) < 2:
        raise WorldsimError(
            f"The episodes are too short: at {play.spec.rate:g} Hz they hold one picture each."
        )
    return cautions


def _train_grid(workshop: Workshop, job: Job) -> Trained | None:
    return train_grid(workshop, job.play, GRIDS[workshop.plan.preset], job.parent, job.decoder_steps)


def _check_posed(preset: str, job: Job) -> list[str]:
    """It reads no actions, so they go unchecked."""
    require_poses(job.play.spec)
    if job.decoder_steps:
        raise WorldsimError(f"The {preset} preset takes no --decoder-steps.")
    _refuse_excess(preset, POSED[preset].too_large(job.play.spec))
    return []


def _train_posed(workshop: Workshop, job: Job) -> Trained | None:
    return train_posed(workshop, job.play, POSED[workshop.plan.preset])


def _refuse_excess(preset: str, excess: str | None) -> None:
    if excess:
        raise WorldsimError(f"This is too much for {preset}: {excess}. Lower --size, or use fewer --cameras.")


FAMILIES = {  # by preset
    **dict.fromkeys(KINDS, Family(_check_particles, _train_particles)),
    **dict.fromkeys(GRIDS, Family(_check_grid, _train_grid)),
    **dict.fromkeys(POSED, Family(_check_posed, _train_posed)),
}
