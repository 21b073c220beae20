"""An episode on its way between formats."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

from worldsim.recorders import Episode, Origin, Spec
from worldsim.recorders.files import storable
from worldsim.recorders.framing import Reframer
from worldsim.recorders.spec import Frame, Vector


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

    @classmethod
    def of(cls, episode: Episode) -> Self:
        def table() -> Table:
            return Table(episode.read("state"), episode.read("action"), episode.read("score"))

        source = episode.origin.source or f"{storable(episode.path.parents[1].name)}/{episode.id}"
        origin = episode.origin.model_copy(update={"source": source})
        return cls(len(episode), table, episode.frames, episode.task, episode.success, origin)

    def reframed(self, reframer: Reframer) -> Self:
        def table() -> Table:
            rows, (state, action, score) = reframer.rows(self.length), self.table()
            return Table(state[rows], reframer.actions(state, action), score[rows])

        frames = partial(reframer.frames, self.frames, self.length)
        return replace(self, length=len(reframer.rows(self.length)), table=table, frames=frames)


class Reel(NamedTuple):
    """What a reader gives and a writer takes."""

    spec: Spec
    clips: list[Clip]
    notes: tuple[str, ...] = ()  # what was done on the way that the user should know

    @property
    def length(self) -> int:
        return sum(clip.length for clip in self.clips)
