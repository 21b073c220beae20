"""Gradient descent for a set time, on one process or many, which picks up where a killed run stopped."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from worldsim.recorders.files import whole_file
from worldsim.sim.training.descent import Descent
from worldsim.sim.training.gradient import Gradient

SAVE_SECONDS, SAVING_SHARE = 5.0, 0.02  # at most this often, and for at most this share of the time
WARM_UP = 20  # steps
MOST_BROKEN_STEPS = 20  # on end, with a gradient that is not finite
MOST_FAILED_EXAMS, FAILED = 2, 3.0  # on end, with an error this many times the best


class Course(NamedTuple):
    module: nn.Module
    loss: Callable[..., Tensor]  # of a batch, or else of the share that is done
    rate: float
    seconds: float  # for what is left of it
    steps: float = math.inf  # it ends at whichever comes first
    batch: Callable[[float, int], Sequence[Any]] | None = None  # by the share done, and its number
    exam: Callable[[int], float] | None = None  # the error on held-out play, given the step to log it at
    log: Callable[[float, int], None] | None = None  # takes the loss and the step
    seed: int = 0


@dataclass
class Standing:
    done: float = 0
    step: int = 0
    examined_at: float = 0  # share done
    best_error: float = math.inf
    failed_exams: int = 0
    broken_steps: int = 0

    @property
    def diverged(self) -> bool:
        return self.broken_steps >= MOST_BROKEN_STEPS or self.failed_exams >= MOST_FAILED_EXAMS


def optimise(
    course: Course, crew: Accelerator, checkpoint: Path, report: Callable[[float], None]
) -> Standing:
    """With an exam, the module ends with the averaged weights that did best in it."""
    descent = Descent(course.module, averaged=course.exam is not None)
    standing = _restore(checkpoint, descent) if checkpoint.exists() else Standing()
    gradient = Gradient(
        course.loss, descent.gradient, 1 / crew.gradient_accumulation_steps, bool(course.batch)
    )
    crew.wait_for_everyone()  # so that none reads a later checkpoint than the others
    begun_at, start = standing.done, time.monotonic()
    next_save, exams = start + SAVE_SECONDS, min(max(min(course.seconds / 90, course.steps / 100), 2), 50)
    if not standing.step:
        _examine(course, crew, descent, standing)
    while standing.done < 1 and not standing.diverged:
        descent.gradient.zero_()
        loss = _batches(course, crew, gradient, standing)
        if crew.num_processes > 1:
            descent.gradient.copy_(crew.reduce(descent.gradient, "sum") / crew.num_processes)
        standing.step += 1
        by_clock = begun_at + (1 - begun_at) * (time.monotonic() - start) / max(course.seconds, 1e-3)
        loss, by_clock = _agreed(crew, loss, by_clock if course.seconds < math.inf else 0)
        if descent.gradient.norm().isfinite():
            rate = course.rate * min(standing.step / WARM_UP, 1, (1 - standing.done) / 0.8)
            descent.step(rate, standing.step)
            standing.broken_steps = 0
        else:
            standing.broken_steps += 1
        standing.done = min(1, max(by_clock, standing.step / course.steps))
        if course.log:
            course.log(loss, standing.step)
        if standing.done >= min(1, standing.examined_at + 1 / exams):
            _examine(course, crew, descent, standing)
        now = time.monotonic()
        if crew.is_main_process and (standing.done == 1 or standing.diverged or now > next_save):
            _save(checkpoint, descent, standing)
            next_save = now + max(SAVE_SECONDS, (time.monotonic() - now) / SAVING_SHARE)
        report(standing.done)
    if course.exam:
        descent.take_best()
    course.module.zero_grad()
    report(1)
    return standing


def batch_rng() -> np.random.Generator:
    """For a loss that draws its own batch. Like torch's generator, it follows from the batch's number."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


def draw(cumulative_odds: Tensor, count: int) -> Tensor:
    """Random indices, each as likely as its odds."""
    return torch.searchsorted(cumulative_odds, torch.rand(count, dtype=torch.float64) * cumulative_odds[-1])


def _batches(course: Course, crew: Accelerator, gradient: Gradient, standing: Standing) -> float:
    """A batch's number alone decides its data and its noise, so it does not matter who takes it, or when."""
    turns, losses = crew.gradient_accumulation_steps, []
    for turn in range(turns):
        number = (standing.step * turns + turn) * crew.num_processes + crew.process_index
        inputs = course.batch(standing.done, number) if course.batch else [standing.done]
        losses.append(gradient.add(inputs, course.seed * 1_000_003 + number))  # a CPU reads the low 32 bits
    return float(sum(losses))


def _agreed(crew: Accelerator, *values: float) -> list[float]:
    """The means over the processes, so that all of them take the same decisions."""
    if crew.num_processes == 1:
        return list(values)
    sums: Tensor = crew.reduce(torch.tensor(values, device=crew.device), "sum")
    return [float(total) / crew.num_processes for total in sums]


def _examine(course: Course, crew: Accelerator, descent: Descent, standing: Standing) -> None:
    if course.exam is None:
        return
    torch.manual_seed(0)  # every exam draws the same noise
    with descent.averaged():
        (error,) = _agreed(crew, course.exam(standing.step))
    standing.examined_at = standing.done
    standing.failed_exams = 0 if error <= FAILED * standing.best_error else standing.failed_exams + 1
    if error < standing.best_error:
        standing.best_error = error
        descent.keep_average()


def _save(path: Path, descent: Descent, standing: Standing) -> None:
    with whole_file(path) as draft:
        save_file(
            descent.tensors() | {"standing": torch.tensor(astuple(standing), dtype=torch.float64)}, draft
        )


def _restore(path: Path, descent: Descent) -> Standing:
    saved = load_file(path)
    for name, tensor in descent.tensors().items():
        tensor.copy_(saved[name])
    done, step, examined_at, best_error, failed_exams, broken_steps = saved["standing"].tolist()
    return Standing(done, int(step), examined_at, best_error, int(failed_exams), int(broken_steps))
