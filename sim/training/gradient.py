"""From a batch to its gradient."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from worldsim.sim.accelerator import recorded


class Gradient:
    """Adds to `total`, of which the weights' own gradients are views.

    Small networks leave a GPU waiting for Python. So a loss of tensors with fixed shapes is recorded once for
    each value of its other inputs, and then replayed.
    """

    def __init__(self, loss: Callable[..., Tensor], total: Tensor, share: float, fixed_shapes: bool) -> None:
        self._loss, self._total, self._share = loss, total, share
        self._replayed = fixed_shapes and total.is_cuda
        self._value = total.new_zeros(())
        self._kind: Hashable = None
        self._buffers: list[Any] = []
        self._replay = self._compute

    def add(self, inputs: Sequence[Any], seed: int) -> Tensor:
        """Returns this batch's share of the loss."""
        if self._replayed:
            self._load(inputs)
        else:
            self._buffers = list(inputs)
        torch.manual_seed(seed)
        self._replay()
        return self._value.clone()

    def _compute(self) -> None:
        loss = self._loss(*self._buffers) * self._share
        loss.backward()  # type: ignore[no-untyped-call]
        self._value.copy_(loss.detach())

    def _load(self, inputs: Sequence[Any]) -> None:
        kind = tuple(part.shape if isinstance(part, Tensor) else part for part in inputs)
        if kind != self._kind:
            self._kind, self._buffers = kind, list(inputs)
            self._replay = self._compute  # frees the last graph
            earlier = self._total.clone()
            self._replay = recorded(self._compute, self._total.device)
            self._total.copy_(earlier)
        for buffer, part in zip(self._buffers, inputs, strict=True):
            if isinstance(buffer, Tensor):
                buffer.copy_(part)
