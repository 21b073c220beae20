"""Choosing episodes by the numbers and ids that `worldsim datasets` lists."""

import re

from worldsim.recorders.dataset import Dataset
from worldsim.recorders.episode import Episode
from worldsim.recorders.errors import WorldsimError


def select_episodes(dataset: Dataset, text: str) -> dict[int, Episode]:
    """The episodes in a list such as "0,3,10-19", by number. Removing an episode renumbers no other."""
    episodes = dataset.all_episodes
    if text.strip().lower() == "all":
        return dict(enumerate(episodes))
    by_id = {episode.id: number for number, episode in enumerate(episodes)}
    numbers: set[int] = set()
    for part in (part.strip() for part in text.strip().rstrip(",").split(",")):
        if part in by_id:
            numbers.add(by_id[part])
            continue
        if not (match := re.fullmatch(r"(\d{1,9})(?: *[-–] *(\d{1,9}))?", part)):
            raise WorldsimError(f"{part!r} is not an episode's number or id, or a range such as 10-19.")
        first, last = int(match[1]), int(match[2] or match[1])
        if first > last:
            raise WorldsimError(f"The range {part} runs backwards.")
        if last >= len(episodes):
            has = f"episodes 0 to {len(episodes) - 1}" if episodes else "no episodes"
            raise WorldsimError(f"There is no episode {last}: {dataset.path} has {has}.")
        numbers.update(range(first, last + 1))
    return {number: episodes[number] for number in sorted(numbers)}
