"""Choosing the episodes of several datasets, and bringing them to one spec."""

import math
import random
from collections.abc import Sequence

from worldsim.exporters.clip import Clip, Reel
from worldsim.exporters.reading import PLACEHOLDER, UNKNOWN_ROBOT
from worldsim.recorders import Dataset, Dimension, Episode, Spec, WorldsimError
from worldsim.recorders.episode import read_summary
from worldsim.recorders.framing import Framing, Reframer, robot_settings
from worldsim.recorders.selection import select_episodes

KINDS = ("real", "physics", "learned")  # episodes of an earlier kind are brought to match a later one


def choose(dataset: Dataset, only_successful: bool, numbers: str | Sequence[int] | None) -> list[Episode]:
    """`numbers` are those that `worldsim datasets D` shows. Removed and held episodes always stay out."""
    chosen = dataset.episodes
    if not chosen:
        why = " All are removed, or not yet kept." if dataset.all_episodes else ""
        raise WorldsimError(f"Dataset {dataset.path} has no episodes to export.{why}")
    read_summary(chosen[0].path, dataset.spec)  # refuses a dataset.json that no longer fits the episodes
    if numbers is not None:
        named = select_episodes(dataset, numbers if isinstance(numbers, str) else ",".join(map(str, numbers)))
        chosen = [episode for episode in named.values() if not episode.removed and not episode.held]
        if not chosen:
            raise WorldsimError(f"The chosen episodes of {dataset.path} are removed, or not yet kept.")
    return [episode for episode in chosen if episode.success or not only_successful]


def blend(
    pools: dict[Dataset, list[Episode]], mix: Sequence[float] | None, total: int | None, seed: int
) -> dict[Dataset, list[Episode]]:
    """Draw `total` episodes without repeats, in the shares of `mix` or else of the pools' sizes."""
    if mix is None and total is None:
        return pools
    weights = [len(pool) for pool in pools.values()] if mix is None else list(mix)
    if len(weights) != len(pools):
        raise WorldsimError(f"--mix needs one share for each of the {len(pools)} datasets, in their order.")
    if not all(0 <= weight < math.inf for weight in weights) or not any(weights):
        raise WorldsimError("The shares of --mix must be numbers of 0 or more, such as 0.3,0.7.")
    shares = [weight / sum(weights) for weight in weights]
    if total is None:  # as many as the scarcest dataset allows
        total = int(
            min(len(p) / share for p, share in zip(pools.values(), shares, strict=True) if share) + 1e-9
        )
    elif total < 1:
        raise WorldsimError(f"--total must be at least 1, not {total}.")
    counts = [int(share * total + 1e-9) for share in shares]
    by_remainder = sorted(range(len(shares)), key=lambda i: counts[i] - shares[i] * total)
    for index in by_remainder[: total - sum(counts)]:
        counts[index] += 1
    drawn = {}
    for index, ((dataset, pool), count) in enumerate(zip(pools.items(), counts, strict=True)):
        if count > len(pool) or (shares[index] and not pool):
            raise WorldsimError(
                f"The mix needs {count or 1} episodes of {dataset.path}, which has {len(pool)}."
            )
        # A larger draw with the same seed holds the smaller one.
        order = random.Random(f"{seed} {index}").sample(range(len(pool)), len(pool))
        drawn[dataset] = [pool[number] for number in sorted(order[:count])]
    return drawn


def merge(pools: dict[Dataset, list[Episode]], framing: Framing) -> Reel:
    """One reel, in the spec of the world among the datasets if there is one."""
    ranks = {d: max((KINDS.index(e.origin.kind) for e in d), default=0) for d in pools}
    leader = max(pools, key=ranks.__getitem__)
    spec = _reframer(leader, framing, None).spec
    clips, notes = [], []
    for dataset, episodes in pools.items():
        follows = ranks[dataset] < ranks[leader]
        reframer = _reframer(dataset, framing, spec if follows else None)
        theirs = reframer.spec
        mine = _completed(spec, theirs)
        theirs = _completed(theirs, mine)
        if follows:
            theirs = theirs.model_copy(update={"cameras": mine.cameras})  # the same view, of another camera
        if difference := mine.difference(theirs):
            hint = " `worldsim import --state` picks columns." if len(mine.state) != len(theirs.state) else ""
            raise WorldsimError(f"Cannot merge {leader.path} with {dataset.path}: {difference}.{hint}")
        spec = mine.model_copy(
            update={"state": _wider(mine.state, theirs.state), "action": _wider(mine.action, theirs.action)}
        )
        if follows:
            notes += _settings(f"{dataset.path.name} was brought to the world's view.", reframer.spec)
        clips += [Clip.of(episode).reframed(reframer) for episode in episodes]
    if not notes and any(camera.cut for camera in spec.cameras):
        notes += _settings("The pictures are not the cameras' own.", spec)
    return Reel(spec, clips, tuple(notes))


def _reframer(dataset: Dataset, framing: Framing, world: Spec | None) -> Reframer:
    try:
        return framing.matcher(dataset.spec, world) if world else framing.reframer(dataset.spec)
    except WorldsimError as error:
        hint = " --cameras WORLD=REAL pairs cameras." if world and "no camera" in str(error) else ""
        raise WorldsimError(f"{dataset.path}: {error}{hint}") from None


def _settings(reason: str, spec: Spec) -> list[str]:
    return [
        f"{reason} Use these settings on the real robot:",
        *(f"  {line}" for line in robot_settings(spec)),
    ]


def _completed(spec: Spec, other: Spec) -> Spec:
    """`spec`, with the robot type, names and units that its file did not say taken from `other`."""
    update: dict[str, object] = {"robot_type": other.robot_type} if spec.robot_type == UNKNOWN_ROBOT else {}
    for column in ("state", "action"):
        mine, theirs = getattr(spec, column), getattr(other, column)
        if len(mine) == len(theirs):
            update[column] = tuple(
                a.model_copy(update={"name": _better(a.name, b.name), "unit": a.unit or b.unit})
                for a, b in zip(mine, theirs, strict=True)
            )
    return spec.model_copy(update=update)


def _better(name: str, other: str) -> str:
    return other if PLACEHOLDER.fullmatch(name) else name


def _wider(mine: Sequence[Dimension], theirs: Sequence[Dimension]) -> tuple[Dimension, ...]:
    return tuple(
        a.model_copy(update={"low": min(a.low, b.low), "high": max(a.high, b.high)})
        for a, b in zip(mine, theirs, strict=True)
    )
