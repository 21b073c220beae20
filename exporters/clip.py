"""An episode on its way between formats."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple, Self

from worldsim.recorders import Episode, Origin, Spec
from worldsim.recorders.episode import deflate
from worldsim.recorders.files import storable
from worldsim.recorders.framing import Reframer
from worldsim.recorders.spec import Frame, Vector

SMALLER = "Make room, or use --size, --rate or --cameras."  # when the disk cannot hold a reel


class Table(NamedTuple):
    state: Vector  # (time, dimension)
    action: Vector  # (time, dimension)
    score: Vector  # (time,)


@dataclass(frozen=True)
class Clip:
    """Row t holds frame t and the action chosen on seeing it. Nothing is read until it is asked for."""

    length: int
    table: Callable[[], Table]
    frames: Callable[[str], Iterator[Frame]]  # of the named camera
    task: str
    success: bool | None
    origin: Origin
    stored: Callable[[str], Iterator[bytes]] | None = None  # the same frames, where they lie deflated

    @classmethod
    def of(cls, episode: Episode) -> Self:
        def table() -> Table:
            return Table(*episode.columns("state", "action", "score"))

        source = episode.origin.source or f"{storable(episode.path.parents[1].name)}/{episode.id}"
        origin = episode.origin.model_copy(update={"source": source})
        return cls(
            len(episode), table, episode.frames, episode.task, episode.success, origin, episode.deflated
        )

    def reframed(self, reframer: Reframer) -> Self:
        def table() -> Table:
            rows, (state, action, score) = reframer.rows(self.length), self.table()
            return Table(state[rows], reframer.actions(state, action), score[rows])

        frames = partial(reframer.frames, self.frames, self.length)
        length = len(reframer.rows(self.length))
        same = length == self.length and all(view.new == view.old for view in reframer.views)
        return replace(self, length=length, table=table, frames=frames, stored=self.stored if same else None)

    def deflated(self, camera: str) -> Iterator[bytes]:
        return self.stored(camera) if self.stored else map(deflate, self.frames(camera))


class Reel(NamedTuple):
    """What a reader gives and a writer takes."""

    spec: Spec
    clips: list[Clip]
    notes: tuple[str, ...] = ()  # what was done on the way that the user should know

    @property
    def length(self) -> int:
        return sum(clip.length for clip in self.clips)

    def frames(self, camera: str, start: int = 0) -> Iterator[Frame]:
        """Of all the clips, end to end, from one row on."""
        for clip in self.clips:
            if start < clip.length:
                yield from islice(clip.frames(camera), max(start, 0), None)
            start -= clip.length

    def bytes_per_row(self) -> int:
        """In HDF5: from how well the first frames of a few episodes compress, with a margin."""
        clips = self.clips[:: -(-len(self.clips) // 3)]
        pictures = sum(
            max(len(chunk) for clip in clips for chunk in islice(clip.deflated(camera), 3))
            for camera in self.spec.camera_names
        )
        return int(1.2 * (pictures + 4 * len(self.spec.state + self.spec.action) + 100))
