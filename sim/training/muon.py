"""The Muon optimiser. torch's own always works in bf16, which most CPUs emulate, and one matrix at a time."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from worldsim.sim.accelerator import has_bf16

MOMENTUM, DECAY = 0.95, 0.01
POLYNOMIAL, ROUNDS = (3.4445, -4.7750, 2.0315), 5  # Jordan et al. (2024)


class Muon:
    def __init__(self, matrices: Sequence[Tensor]) -> None:
        alike = defaultdict(list)
        for matrix in matrices:
            alike[matrix.shape].append(matrix)
        self._groups = list(alike.values())
        self.momenta = [torch.zeros_like(torch.stack(group)) for group in self._groups]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group, momentum in zip(self._groups, self.momenta, strict=True):
            gradient = torch.stack([matrix.grad for matrix in group if matrix.grad is not None])
            direction = _orthogonal(gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM))
            stride = 0.2 * rate * max(group[0].shape) ** 0.5  # as long as Adam's, so that they share a rate
            torch._foreach_mul_(group, 1 - rate * DECAY)
            torch._foreach_add_(group, direction.float().unbind(), alpha=-stride)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Newton-Schulz iteration, which brings every singular value near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT.contiguous()
    a, b, c = POLYNOMIAL
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if has_bf16(x.device) else x
    for _ in range(ROUNDS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
