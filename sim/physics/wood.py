"""The tables' wood."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def wood_grain(size: int, planks: int = 6) -> NDArray[np.uint8]:
    """A square of planks that tiles."""
    rng = np.random.default_rng(3)
    across, along = np.indices((size, size)) / size
    plank = (across * planks).astype(int)

    def wave(cycles_along: int, cycles_across: int) -> Any:
        shift = rng.random(planks)[plank]
        return np.sin(2 * np.pi * (cycles_along * along + cycles_across * across + shift))

    bend = 0.012 * wave(1, 4) + 0.005 * wave(2, -9) + 0.002 * wave(5, 7)
    grain = sum(np.sin(2 * np.pi * rings * (across + bend)) for rings in (17, 29, 47, 71))
    shade = rng.uniform(-0.25, 0.25, planks)[plank] + 0.09 * grain + 0.9 * (across * planks % 1 < 0.025)
    return np.asarray(np.array([214, 178, 132]) - shade[..., None] * np.array([52, 58, 56]), np.uint8)


def paint_wood(model: Any) -> None:
    """Fill in a MuJoCo model's texture called `wood`."""
    wood = model.texture("wood")
    grain = wood_grain(int(wood.width[0])).ravel()
    model.tex_data[wood.adr[0] :][: grain.size] = grain
