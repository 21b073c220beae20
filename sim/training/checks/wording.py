"""Lists of dimensions and episodes, in messages."""

from collections.abc import Sequence

import numpy as np

from worldsim.recorders import Dataset, Dimension, Episode
from worldsim.sim.training.checks.traces import Flags

MOST_NAMED = 8


def dimension_names(dimensions: Sequence[Dimension], flags: Flags) -> str:
    return _listed([repr(dimensions[index].name) for index in np.flatnonzero(flags).tolist()])


def episode_numbers(episodes: Sequence[Episode]) -> str:
    """As `worldsim datasets` lists them, where those out of use count too."""
    listed = Dataset(episodes[0].path.parents[1]).all_episodes
    numbers = {episode.id: str(number) for number, episode in enumerate(listed)}
    return _listed([numbers.get(id, id) for id in dict.fromkeys(episode.id for episode in episodes)])


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + f" and {more} more" * (more > 0)
