"""An evaluation's figures."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Literal, TypeAlias

import numpy as np

from worldsim.recorders.files import Record
from worldsim.sim.ranking.statistics import (
    CONFIDENCE,
    LEAST_FOR_CORRELATION,
    Correlation,
    Estimate,
    correlation,
    mean_score,
    paired_p_values,
    success_rate,
)
from worldsim.sim.ranking.trials import RealScores, Trial, Trials

Measure: TypeAlias = Literal["score", "success"]


class Standing(Record):
    policy: str
    episodes: int
    score: Estimate | None
    success: Estimate | None  # of the episodes that have a label
    faults: dict[str, int]  # by kind
    breakdowns: int


class Comparison(Record):
    better: str
    worse: str
    lead: float  # over the starts that both have
    p: float
    distinct: bool


class Ranking(Record):
    world: str
    dataset: str
    measure: Measure  # by which it ranks
    standings: list[Standing]  # the best first
    comparisons: list[Comparison]

    def estimates(self, measure: Measure) -> dict[str, Estimate]:
        return {s.policy: found for s in self.standings if (found := getattr(s, measure))}

    def table(self) -> list[list[str]]:
        places = {standing.policy: place for place, standing in enumerate(self.standings, 1)}
        rows = [["", "Policy", "Episodes", "Score", "Success", "Faults", "Cannot be told from"]]
        for standing in self.standings:
            name, faults = standing.policy, ", ".join(f"{n} {kind}" for kind, n in standing.faults.items())
            pairs = ({pair.better, pair.worse} for pair in self.comparisons if not pair.distinct)
            alike = sorted(places[min(pair - {name})] for pair in pairs if name in pair)
            figures = _shown(standing.score, ".3f"), _shown(standing.success, ".0%")
            rows.append([str(places[name]), name, str(standing.episodes), *figures, faults, _listed(alike)])
        return rows

    def verdicts(self) -> list[str]:
        """On each policy and the next."""
        pairs = {frozenset((pair.better, pair.worse)): pair for pair in self.comparisons}
        names = [standing.policy for standing in self.standings]
        neighbours = filter(None, (pairs.get(frozenset(two)) for two in pairwise(names)))
        return [
            f"{pair.better} {'beats' if pair.distinct else 'cannot be told apart from'} {pair.worse}: "
            f"it leads by {pair.lead:.3f} in {self.measure}, p = {pair.p:.2g}."
            for pair in neighbours
        ]


class Point(Record):
    policy: str
    world: Estimate
    reference: Estimate


class Agreement(Record):
    reference: str  # the second world, or the file of real scores
    measure: Measure
    points: list[Point]
    correlation: Correlation | None
    bias: float | None  # the world's mean less the reference's; None where their scales differ

    def verdict(self) -> str:
        found = self.correlation
        text = f"Against {self.reference}, over {len(self.points)} policies' {self.measure}: " + (
            f"Pearson r {found.pearson:.3f} ({found.low:.3f} to {found.high:.3f}), "
            f"rank correlation {found.spearman:.3f}"
            if found
            else f"a correlation needs {LEAST_FOR_CORRELATION} policies that differ"
        )
        return f"{text}." if self.bias is None else f"{text}. Bias {self.bias:+.3f}."


class Results(Record):
    starts: int
    starts_from: str
    steps: int
    rankings: list[Ranking]
    agreements: list[Agreement]
    notes: list[str]


def summarise(record: Trials, labelled: Sequence[list[Trial]]) -> Results:
    """`labelled` holds each arena's trials as they stand now."""
    refused = {trial.start: trial.refusal for trials in labelled for trial in trials if trial.refusal}
    notes, rankings = list(record.notes), []
    if refused:
        start, reason = min(refused.items())
        notes.append(f"Starts that a world refused are left out: {len(refused)}. At start {start}: {reason}")
    for arena, every in zip(record.arenas, labelled, strict=True):
        trials = [trial for trial in every if trial.start not in refused]
        rankings.append(_ranking(arena.world, arena.dataset, arena.scored, record.policies, trials))
        notes += _notes(arena.world, trials, len(arena.trials) - len(every))
    first, agreements = rankings[0], []
    for other in rankings[1:]:
        measure: Measure = "score" if first.measure == other.measure == "score" else "success"
        agreements.append(_agreement(other.world, measure, first, other.estimates(measure), same_scale=True))
    if record.real:
        agreements.append(_with_real(first, record.real))
        notes += _real_notes(record.real, record.policies, agreements[-1])
    return Results(
        starts=record.starts - len(refused),
        starts_from=record.starts_from,
        steps=record.steps,
        rankings=rankings,
        agreements=[agreement for agreement in agreements if agreement.points],
        notes=notes,
    )


def _ranking(world: str, dataset: str, scored: bool, policies: list[str], trials: list[Trial]) -> Ranking:
    measure: Measure = "score" if scored else "success"
    by_policy = {name: own for name in policies if (own := [t for t in trials if t.policy == name])}
    standings = [
        Standing(
            policy=name,
            episodes=len(own),
            score=mean_score([trial.score for trial in own]) if scored else None,
            success=success_rate([trial.success for trial in own if trial.success is not None]),
            faults=dict(Counter[str](trial.fault.kind for trial in own if trial.fault)),
            breakdowns=sum(trial.broke_down for trial in own),
        )
        for name, own in by_policy.items()
    ]
    standings.sort(key=lambda standing: -found.mean if (found := getattr(standing, measure)) else np.inf)
    values = {
        name: {trial.start: getattr(trial, measure) for trial in own} for name, own in by_policy.items()
    }
    return Ranking(
        world=world, dataset=dataset, measure=measure, standings=standings, comparisons=_comparisons(values)
    )


def _comparisons(values: dict[str, dict[int, float | None]]) -> list[Comparison]:
    starts = sorted({start for own in values.values() for start in own})
    columns = {name: np.array([own.get(start) for start in starts], float) for name, own in values.items()}
    gaps = {(a, b): columns[a] - columns[b] for a, b in combinations(columns, 2)}
    gaps = {pair: gap for pair, gap in gaps.items() if not np.isnan(gap).all()}
    if not gaps:
        return []
    found = []
    for (pair, gap), p in zip(gaps.items(), paired_p_values(np.nan_to_num([*gaps.values()]).T), strict=True):
        better, worse = pair if (lead := np.nanmean(gap)) >= 0 else pair[::-1]
        found.append(Comparison(better=better, worse=worse, lead=abs(lead), p=p, distinct=p < 1 - CONFIDENCE))
    return found


def _agreement(
    reference: str, measure: Measure, ranking: Ranking, theirs: dict[str, Estimate], same_scale: bool
) -> Agreement:
    ours = ranking.estimates(measure)
    points = [Point(policy=name, world=ours[name], reference=theirs[name]) for name in ours if name in theirs]
    first, second = [point.world.mean for point in points], [point.reference.mean for point in points]
    bias = float(np.mean(first) - np.mean(second)) if points and same_scale else None
    return Agreement(
        reference=reference, measure=measure, points=points, correlation=correlation(first, second), bias=bias
    )


def _with_real(ranking: Ranking, real: RealScores) -> Agreement:
    measure: Measure = "success" if real.of_success else ranking.measure
    theirs = {n: Estimate(mean=s.value, low=None, high=None, count=s.rows) for n, s in real.policies.items()}
    in_unit = [all(0 <= e.mean <= 1 for e in side.values()) for side in (ranking.estimates(measure), theirs)]
    return _agreement(real.file, measure, ranking, theirs, same_scale=in_unit[0] == in_unit[1])


def _real_notes(real: RealScores, policies: list[str], agreement: Agreement) -> list[str]:
    missing = [name for name in policies if name not in real.policies]
    return [
        *[f"{real.file} has no row for {', '.join(missing):.300}."] * bool(missing),
        *[f"{real.file} also names {', '.join(real.others):.300}, which did not run here."]
        * bool(real.others),
        *[f"{real.file} has another scale than the world, so there is no bias."]
        * (bool(agreement.points) and agreement.bias is None),
    ]


def _notes(world: str, trials: list[Trial], removed: int) -> list[str]:
    faults = Counter((trial.policy, trial.fault.kind) for trial in trials if trial.fault)
    reasons = {(trial.policy, trial.fault.kind): trial.fault.reason for trial in trials[::-1] if trial.fault}
    broken = sum(trial.broke_down for trial in trials)
    return [
        *(f"In {world}, {_episodes(n)} of {key[0]} ended early: {reasons[key]}" for key, n in faults.items()),
        *[f"{world} broke down in {_episodes(broken)}. They count, so look at them."] * bool(broken),
        *[f"In {world}, {_episodes(removed)} that you removed are left out."] * bool(removed),
    ]


def _episodes(count: int) -> str:
    return f"{count} episode{'s' * (count != 1)}"


def _shown(estimate: Estimate | None, style: str) -> str:
    if estimate is None or estimate.low is None:
        return format(estimate.mean, style) if estimate else "–"
    return f"{estimate.mean:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"


def _listed(places: list[int]) -> str:
    if len(places) > 3 and places == [*range(places[0], places[-1] + 1)]:
        return f"{places[0]} to {places[-1]}"
    return ", ".join(map(str, places))
