"""Curves and strips of pictures, for TensorBoard."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

LOGS = "logs"  # in the world's folder
LOSS_EVERY = 10  # steps


class Board:
    """Without a folder it writes nothing, as in every process but the first."""

    def __init__(self, folder: Path | None) -> None:
        self._writer = SummaryWriter(folder, flush_secs=20) if folder else None

    def curve(self, name: str, value: float, step: int) -> None:
        if self._writer:
            self._writer.add_scalar(name, value, step)

    def loss(self, stage: str) -> Callable[[float, int], None]:
        def log(loss: float, step: int) -> None:
            if step % LOSS_EVERY == 1:
                self.curve(f"{stage}/loss", loss, step)

        return log

    def strip(self, name: str, truth: Tensor, predicted: Tensor, step: int) -> None:
        """Each is (picture, camera, height, width, 3) uint8. The truth goes above, camera by camera."""
        if self._writer:
            rows = [side[:, camera] for camera in range(truth.shape[1]) for side in (truth, predicted)]
            strip = torch.cat([torch.cat(row.unbind(), dim=1) for row in rows])
            self._writer.add_image(name, strip.cpu(), step, dataformats="HWC")

    def close(self) -> None:
        if self._writer:
            self._writer.close()
