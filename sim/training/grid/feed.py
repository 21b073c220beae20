"""Batches from the disk. Each depends on its number alone, so a resumed run gets the same ones."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from worldsim.sim.arrays import Array

MOST_READERS = 12


def readers(crew: Accelerator) -> int:
    """A CPU has no core to spare. Where processes are spawned, they would run a user's script again."""
    if crew.device.type == "cpu" or sys.platform != "linux":
        return 0
    cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(MOST_READERS, max(cores - 1, 0))


class Feed(Dataset[Sequence[Array]]):
    def __init__(
        self, read: Callable[[int, np.random.Generator], Sequence[Array]], seed: int, crew: Accelerator
    ) -> None:
        """`read` takes a batch's number, and a generator that follows from it."""
        self._read, self._seed, self._crew = read, seed, crew
        self._batches: Iterator[Any] | None = None

    def __getitem__(self, number: int) -> Sequence[Array]:
        return self._read(number, np.random.default_rng([self._seed, number]))

    def batch(self, number: int) -> list[Tensor]:
        """Each process asks for every so-manieth, in order."""
        if self._batches is None:
            self._batches = iter(
                DataLoader(
                    self,
                    batch_size=None,
                    sampler=count(number, self._crew.num_processes),
                    num_workers=readers(self._crew),
                    generator=torch.Generator(),  # or it would draw from the batch's noise
                )
            )
        return [part.to(self._crew.device) for part in next(self._batches)]
