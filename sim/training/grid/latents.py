"""The play as latents, one file for each episode. They stay on the disk, and only drawn runs are read."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator

from worldsim.recorders.files import require_disk, whole_file
from worldsim.sim.arrays import Array
from worldsim.sim.grid.model import GridModel
from worldsim.sim.training.grid.feed import readers
from worldsim.sim.training.play import Clip, Columns, Play
from worldsim.sim.training.workshop import Workshop

LEVELS = 16  # to a unit, in int8: a rounding error of 0.02, far below the context's noise
CPU_PIXELS, GPU_PIXELS = 2**17, 2**21  # encoded at once. More would not fit in a CPU's cache
UNPACKERS = 4  # threads at most, on a CPU, where large pictures take longer to read than to encode


class Runs(NamedTuple):
    """Each is (run, time, ...), in the dataset's units."""

    latent: Array
    state: Array
    earlier: Array
    action: Array
    score: Array


class Latents:
    def __init__(self, folder: Path, play: Play, episodes: Array, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._folder, self.episodes = folder, [e for e in episodes if _path(folder, e).is_file()]
        self.lengths = play.lengths[self.episodes]
        self.firsts = np.cumsum(self.lengths) - self.lengths  # each episode's first row
        self.columns = Columns(*map(np.concatenate, zip(*map(play.columns, self.episodes), strict=True)))

    def starts(self, length: int) -> Array:
        """The rows at which a run of that many frames can begin."""
        spans = zip(self.firsts, self.lengths, strict=True)
        return np.concatenate([np.arange(first, first + count - length + 1) for first, count in spans])

    def read(self, starts: Array, length: int, before: int = 0) -> Runs:
        """With as many frames `before` each start. Before an episode, its first frame stands still."""
        owners = np.searchsorted(self.firsts, starts, side="right") - 1
        firsts, (state, action, score) = self.firsts[owners, None], self.columns
        rows = np.maximum(starts[:, None] + np.arange(-before, length), firsts)
        latent = np.stack([self._frames(*run) for run in zip(owners, rows - firsts, strict=True)])
        return Runs(latent, state[rows], state[np.maximum(rows - 1, firsts)], action[rows], score[rows])

    def _frames(self, owner: int, steps: Array) -> Array:
        path, size = _path(self._folder, self.episodes[owner]), math.prod(self._shape)
        stored = np.fromfile(path, np.int8, (steps[-1] + 1 - steps[0]) * size, offset=steps[0] * size)
        return np.asarray(stored.reshape(-1, *self._shape)[steps - steps[0]])


def require_space(workshop: Workshop, play: Play, model: GridModel) -> None:
    folder = workshop.folder / "latents"
    missing = sum(length for e, length in enumerate(play.lengths) if not _path(folder, e).is_file())
    needed = missing * math.prod(model.latent) + 40 * sum(weight.numel() for weight in model.parameters())
    require_disk(workshop.folder.parent, needed, "Training", "Free some, or choose another --output.")


def encode_play(workshop: Workshop, play: Play, model: GridModel, until: float) -> tuple[Latents, Latents]:
    """As many episodes as fit before that share of the time. Returns the seen and the held-out ones."""
    folder, crew, report = workshop.folder / "latents", workshop.crew, workshop.reporter("Encoding the play")
    folder.mkdir(exist_ok=True)
    closed = folder / "closed"  # later stages have seen them, so no more may be added
    # The longest of each kind are never left out, so that there is always something to learn and to test.
    needed = [int(kind[play.lengths[kind].argmax()]) for kind in (play.seen, play.unseen)]
    mine = list(dict.fromkeys([*needed, *play.order.tolist()]))[crew.process_index :: crew.num_processes]

    def encode(episode: int) -> None:
        wanted = not closed.exists() and (episode in needed or workshop.until(until))
        if wanted and not _path(folder, episode).is_file():
            _store(_path(folder, episode), play.clips(episode), model, crew)

    pool = ThreadPoolExecutor(
        readers(crew) or max(min(play.reduction, torch.get_num_threads(), UNPACKERS), 1)
    )
    try:
        for done, _ in enumerate(pool.map(encode, mine), 1):
            report(done / len(mine))
    finally:
        pool.shutdown(cancel_futures=True)
    crew.wait_for_everyone()
    closed.touch()
    report(1)
    return Latents(folder, play, play.seen, model.latent), Latents(folder, play, play.unseen, model.latent)


@torch.no_grad()
def _store(path: Path, clips: Iterable[Clip], model: GridModel, crew: Accelerator) -> None:
    device = model.background.device
    together = max(1, 3 * (CPU_PIXELS if device.type == "cpu" else GPU_PIXELS) // math.prod(model.canvas))
    with whole_file(path) as draft, draft.open("wb") as file, crew.autocast():
        for clip in clips:
            canvases = torch.from_numpy(model.on_canvas(clip.frames)).to(device)
            latent = torch.cat([model.encode(part) for part in torch.split(canvases, together)])
            file.write((LEVELS * latent).round().clamp(-127, 127).char().cpu().numpy().tobytes())


def _path(folder: Path, episode: int) -> Path:
    return folder / f"{episode}.int8"
