"""The play as latents, one file for each episode. They stay on the disk, and only drawn runs are read."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from worldsim.recorders.files import require_disk, whole_file
from worldsim.sim.grid.model import GridModel
from worldsim.sim.particles.sight import Array
from worldsim.sim.training.play import Columns, Play
from worldsim.sim.training.workshop import Workshop

LEVELS = 16  # to a unit, in int8: a rounding error of 0.02, far below the context's noise
ENCODED_PIXELS = 2**20  # at once


class Runs(NamedTuple):
    """Each is (run, time, ...), in the dataset's units."""

    latent: Array
    state: Array
    earlier: Array
    action: Array
    score: Array


class Latents:
    def __init__(self, folder: Path, play: Play, episodes: Sequence[int] | Array) -> None:
        self._folder, self.episodes = folder, [e for e in episodes if _path(folder, e).is_file()]
        self.lengths = play.lengths[self.episodes]
        self.firsts = np.cumsum(self.lengths) - self.lengths  # each episode's first row
        self.columns = Columns(*map(np.concatenate, zip(*map(play.columns, self.episodes), strict=True)))

    def starts(self, length: int) -> Array:
        """The rows at which a run of that many frames can begin."""
        spans = zip(self.firsts, self.lengths, strict=True)
        return np.concatenate([np.arange(first, first + count - length + 1) for first, count in spans])

    def read(self, starts: Array, length: int) -> Runs:
        owners = np.searchsorted(self.firsts, starts, side="right") - 1
        latents = [
            np.load(_path(self._folder, self.episodes[owner]), mmap_mode="r")[step : step + length]
            for owner, step in zip(owners, starts - self.firsts[owners], strict=True)
        ]
        rows, (state, action, score) = starts[:, None] + np.arange(length), self.columns
        earlier = np.maximum(rows - 1, self.firsts[owners, None])
        return Runs(np.stack(latents), state[rows], state[earlier], action[rows], score[rows])


def require_space(workshop: Workshop, play: Play, model: GridModel) -> None:
    folder = workshop.folder / "latents"
    missing = sum(length for e, length in enumerate(play.lengths) if not _path(folder, e).is_file())
    needed = missing * math.prod(model.latent) + 40 * sum(weight.numel() for weight in model.parameters())
    require_disk(workshop.folder.parent, needed, "Training", "Free some, or choose another --output.")


@torch.no_grad()
def encode_play(workshop: Workshop, play: Play, model: GridModel, until: float) -> tuple[Latents, Latents]:
    """As many episodes as fit before that share of the time. Returns the seen and the held-out ones."""
    folder, crew, report = workshop.folder / "latents", workshop.crew, workshop.reporter("Encoding the play")
    folder.mkdir(exist_ok=True)
    closed = folder / "closed"  # later stages have seen them, so no more may be added
    # The longest of each kind are never left out, so that there is always something to learn and to test.
    needed = [int(kind[play.lengths[kind].argmax()]) for kind in (play.seen, play.unseen)]
    mine = list(dict.fromkeys([*needed, *play.order.tolist()]))[crew.process_index :: crew.num_processes]
    together = max(1, 3 * ENCODED_PIXELS // math.prod(model.canvas))
    for done, episode in enumerate(mine):
        if closed.exists() or (episode not in needed and not workshop.until(until)):
            break
        if not _path(folder, episode).is_file():
            with whole_file(_path(folder, episode)) as draft, crew.autocast():
                shape = (int(play.lengths[episode]), *model.latent)
                stored = np.lib.format.open_memmap(draft, "w+", np.int8, shape)
                for clip in play.clips(episode):
                    canvases = torch.from_numpy(model.on_canvas(clip.frames)).to(crew.device)
                    latent = torch.cat([model.encode(part) for part in torch.split(canvases, together)])
                    rounded = (LEVELS * latent).round().clamp(-127, 127).char()
                    stored[clip.first_step :][: len(latent)] = rounded.cpu().numpy()
                del stored  # Windows cannot rename a mapped file
        report((done + 1) / len(mine))
    crew.wait_for_everyone()
    closed.touch()
    report(1)
    return Latents(folder, play, play.seen), Latents(folder, play, play.unseen)


def _path(folder: Path, episode: int) -> Path:
    return folder / f"{episode}.npy"
