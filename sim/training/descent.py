"""Everything that gradient descent changes, as named tensors: one file holds it, and restores it exactly."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from worldsim.sim.training.muon import Muon

AVERAGED_SHARE = 0.03  # the average is over about this last share of the steps


class Descent:
    """Muon for hidden matrices and Adam for the rest. It keeps a running average, and the best one."""

    def __init__(self, module: nn.Module, averaged: bool) -> None:
        self.weights: list[Tensor] = list(module.parameters())
        layers = (part for part in module.modules() if isinstance(part, nn.Linear))
        hidden = [layer.weight for layer in layers if min(layer.weight.shape) >= 8]
        rest = [weight for weight in self.weights if not any(weight is matrix for matrix in hidden)]
        self._muon, self._adam = Muon(hidden), torch.optim.Adam(rest, 0, (0.9, 0.99), fused=True)
        # One block, so that processes share their gradients in one message.
        self.gradient = self.weights[0].new_zeros(sum(weight.numel() for weight in self.weights))
        for weight, part in zip(
            self.weights, self.gradient.split_with_sizes([w.numel() for w in self.weights]), strict=True
        ):
            weight.grad = part.view_as(weight)
        self._adam.step()  # at a rate of zero, to make its state
        self._average, self._best = ([w.detach().clone() for w in self.weights if averaged] for _ in range(2))

    def tensors(self) -> dict[str, Tensor]:
        adam = [value for state in self._adam.state.values() for value in state.values()]
        parts: dict[str, list[Tensor]] = {
            "weight": self.weights,
            "average": self._average,
            "best": self._best,
            "muon": self._muon.momenta,
            "adam": adam,
        }
        return {f"{kind}.{i}": t.detach() for kind, part in parts.items() for i, t in enumerate(part)}

    @torch.no_grad()
    def step(self, rate: float, number: int) -> None:
        self.gradient /= self.gradient.norm().clamp(min=1)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._muon.step(rate)
        if self._average:
            torch._foreach_lerp_(self._average, self.weights, 1 / (1 + AVERAGED_SHARE * number))

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """The module holds the average meanwhile."""
        with torch.no_grad():
            own = [weight.clone() for weight in self.weights]
            torch._foreach_copy_(self.weights, self._average)
            yield
            torch._foreach_copy_(self.weights, own)

    def keep_average(self) -> None:
        torch._foreach_copy_(self._best, self._average)

    @torch.no_grad()
    def take_best(self) -> None:
        torch._foreach_copy_(self.weights, self._best)
