"""Gradient descent for a set time, which picks up where a killed run stopped."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from worldsim.recorders.files import whole_file

SAVE_SECONDS = 5.0
WARM_UP = 20  # steps


def optimise(
    module: nn.Module,
    loss: Callable[[float], Tensor],
    rate: float,
    seconds: float,
    checkpoint: Path,
    report: Callable[[float], None],
) -> None:
    """Lower `loss(share done)`. What is left of the run is spread over `seconds`."""
    optimisers = _optimisers(module)
    begun_at, step = _restore(checkpoint, module, optimisers) if checkpoint.exists() else (0.0, 0)
    torch.manual_seed(step)
    start = saved = time.monotonic()
    done = begun_at
    while done < 1:
        module.zero_grad()
        loss(done).backward()  # type: ignore[no-untyped-call]
        step += 1
        if nn.utils.clip_grad_norm_(module.parameters(), 1.0).isfinite():
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate * min(step / WARM_UP, 1, (1 - done) / 0.8)
                optimiser.step()
        now = time.monotonic()
        done = min(1, begun_at + (1 - begun_at) * (now - start) / max(seconds, 1e-3))
        if done == 1 or now - saved > SAVE_SECONDS:
            _save(checkpoint, module, optimisers, done, step)
            saved = now
        report(done)
    report(1)


def draw(cumulative_odds: Tensor, count: int) -> Tensor:
    """Random indices, each as likely as its odds."""
    return torch.searchsorted(cumulative_odds, torch.rand(count, dtype=torch.float64) * cumulative_odds[-1])


def _optimisers(module: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for hidden matrices, and Adam for the rest."""
    layers = (part for part in module.modules() if isinstance(part, nn.Linear))
    hidden = [layer.weight for layer in layers if min(layer.weight.shape) >= 8]
    rest = [weight for weight in module.parameters() if not any(weight is matrix for matrix in hidden)]
    adam = torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)
    if not hidden:
        return [adam]
    return [adam, torch.optim.Muon(hidden, weight_decay=0.01, adjust_lr_fn="match_rms_adamw")]


def _save(
    path: Path, module: nn.Module, optimisers: list[torch.optim.Optimizer], done: float, step: int
) -> None:
    tensors = {f"module/{name}": value for name, value in module.state_dict().items()}
    for index, optimiser in enumerate(optimisers):
        for weight, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{weight}/{name}": value for name, value in state.items()}
    with whole_file(path) as draft:
        save_file(tensors | {"position": torch.tensor([done, step], dtype=torch.float64)}, draft)


def _restore(path: Path, module: nn.Module, optimisers: list[torch.optim.Optimizer]) -> tuple[float, int]:
    tensors = load_file(path)
    done, step = tensors.pop("position").tolist()
    module.load_state_dict({name: tensors.pop(f"module/{name}") for name in module.state_dict()})
    states = [optimiser.state_dict() for optimiser in optimisers]
    for key, value in tensors.items():
        index, weight, name = key.split("/")
        states[int(index)]["state"].setdefault(int(weight), {})[name] = value
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return done, int(step)
