"""Naming, before training, what in the play would waste it."""

from collections.abc import Sequence

from worldsim.recorders import Episode, WorldsimError
from worldsim.recorders.framing import Reframer
from worldsim.sim.training.checks.cameras import check_cameras
from worldsim.sim.training.checks.numbers import only_jitter, scan_numbers
from worldsim.sim.training.checks.timing import check_timing
from worldsim.sim.training.checks.traces import sample_traces
from worldsim.sim.training.checks.wording import dimension_names

LEAST_EPISODES, LEAST_STEPS = 2, 500
ADVISED_EPISODES, ADVISED_MINUTES = 10, 20


def check_play(episodes: Sequence[Episode], reframer: Reframer) -> list[str]:
    """Refuse play on which training would be wasted, and return a line for each thing that is suspicious."""
    cautions = _check_amount(episodes, reframer)
    dimensions = reframer.old.action
    constant = scan_numbers(episodes)
    if constant.all():
        raise WorldsimError(
            f"Every action dimension is constant ({dimension_names(dimensions, constant)}), so the world "
            "could not be driven. Import the commands that were sent to the robot."
        )
    traces = list(sample_traces(episodes))
    jittering = only_jitter(traces, dimensions) & ~constant
    for flags, verdict in ((constant, "never change"), (jittering, "only jitter, like sensor noise")):
        if flags.any():
            cautions.append(
                f"These action dimensions {verdict}: {dimension_names(dimensions, flags)}. "
                "The world will not learn what they do."
            )
    idle = constant | jittering
    traces = [trace._replace(action=trace.action[:, ~idle]) for trace in traces]
    cautions += check_cameras(episodes, reframer, traces, idle)
    return cautions + check_timing(traces, reframer.old.rate)


def _check_amount(episodes: Sequence[Episode], reframer: Reframer) -> list[str]:
    steps = sum(len(reframer.rows(len(episode))) for episode in episodes)
    if len(episodes) < LEAST_EPISODES or steps < LEAST_STEPS:
        raise WorldsimError(
            f"Training needs at least {LEAST_EPISODES} episodes and {LEAST_STEPS} steps, and this play has "
            f"{len(episodes)} and {steps} at {reframer.rate:g} Hz. Record more."
        )
    minutes = steps / reframer.rate / 60
    if len(episodes) >= ADVISED_EPISODES and minutes >= ADVISED_MINUTES:
        return []
    return [
        f"There is little play: {minutes:.1f} minutes in {len(episodes)} episodes. "
        f"Expect a poor world from under {ADVISED_MINUTES} minutes or {ADVISED_EPISODES} episodes."
    ]
