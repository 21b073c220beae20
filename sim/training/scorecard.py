"""Scoring a new world on its held-out play."""

from worldsim.recorders.framing import Framing
from worldsim.sim.evaluation.footage import Footage
from worldsim.sim.evaluation.results import SCORED_STEP
from worldsim.sim.evaluation.trial import Trial
from worldsim.sim.learned.world import LearnedWorld
from worldsim.sim.training.play import Play
from worldsim.sim.training.workshop import Workshop

MOST_SCORED, SECONDS_FOR_EACH = 30, 150  # episodes in the scorecard, and the training that earns one


def scorecard(workshop: Workshop, play: Play) -> dict[str, float]:
    """Of the world in the workshop's folder, as `eval-world` would find it on held-out episodes."""
    world = LearnedWorld(workshop.folder, "new")
    count = int(min(1 + workshop.spent / SECONDS_FOR_EACH, MOST_SCORED))
    longest = sorted(
        play.unseen.tolist(), key=lambda episode: -min(int(play.lengths[episode]), SCORED_STEP + 1)
    )
    framing = Framing(cameras=play.framing.cameras)
    footage = Footage(play.dataset, world.data_spec, framing, "look" in world.reset_options)
    trial = Trial(
        world, footage, {number: play.episodes[number] for number in longest[:count]}, SCORED_STEP, 0
    )
    report = workshop.reporter("Scorecard")
    return trial.run(lambda _, done: report(done)).scorecard
