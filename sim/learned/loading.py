"""From a world's stored arrays to a torch module."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import torch

from worldsim.sim.arrays import Array

Model = TypeVar("Model", bound=torch.nn.Module)


def loaded(build: Callable[[], Model], weights: Mapping[str, Array]) -> Model:
    """ValueError if they do not fit. Nothing is allocated that the weights do not hold.

    Let `build` scale its first weights in place. Other arithmetic here makes torch import its compiler.
    """
    with torch.device("meta"):
        model = build()
    for name, wanted in (tensors := model.state_dict()).items():
        if name not in weights:
            raise ValueError(f"there is no tensor {name!r}")
        if weights[name].shape != wanted.shape:
            raise ValueError(f"{name!r} is shaped {weights[name].shape}, not {tuple(wanted.shape)}")
    found = {name: torch.tensor(weights[name], dtype=wanted.dtype) for name, wanted in tensors.items()}
    model.load_state_dict(found, assign=True)
    return model
