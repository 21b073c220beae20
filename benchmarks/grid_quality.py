"""`fast` beside `paper`, scaled down alike and trained for the same time on the same play.

python benchmarks/grid_quality.py PLAY HELD_OUT MINUTES
"""

import sys
import tempfile
from pathlib import Path

from worldsim.recorders import Dataset
from worldsim.recorders.console import print_table
from worldsim.recorders.framing import Framing
from worldsim.sim import make_env
from worldsim.sim.evaluation.footage import Footage
from worldsim.sim.evaluation.trial import Trial
from worldsim.sim.grid.design import GridDesign
from worldsim.sim.training.pipeline import train_world
from worldsim.sim.training.presets import GRIDS, Preset

SIZE, NARROWER, SMALLER_BATCHES = "64", 6, 4


def narrowed(design):
    def narrow(width):
        return 8 * max(round(width / NARROWER / 8), 1) if width else 0

    sizes = design.model_dump()
    for name in ("widths", "denoiser_widths"):
        sizes["pictures"][name] = tuple(map(narrow, sizes["pictures"][name]))
    for name in ("width", "denoiser_width", "sketch_width"):
        sizes["motion"][name] = max(narrow(sizes["motion"][name]), 32) if sizes["motion"][name] else 0
    return GridDesign.model_validate(sizes)


def scorecard(name, play, held_out, minutes):
    design, regimen = GRIDS[name]
    batches = {"moments": regimen.moments // SMALLER_BATCHES, "runs": regimen.runs // SMALLER_BATCHES}
    GRIDS[name] = Preset(narrowed(design), regimen._replace(**batches))
    with tempfile.TemporaryDirectory() as folder:
        train_world(play, Path(folder), name, minutes, framing=Framing.parse(None, None, SIZE, None))
        world = make_env(folder)
    footage = Footage(Dataset(held_out), world.data_spec, Framing())
    return Trial(world, footage, footage.choose(None, None), 64, 0).run(lambda stage, done: None).scorecard


def main(play, held_out, minutes):
    cards = []
    for name in ("fast", "paper"):
        cards.append(scorecard(name, play, held_out, float(minutes)))
        print(name, cards[-1], file=sys.stderr)
    measures = dict.fromkeys(key for card in cards for key in card)
    print_table(
        ("Measure", "fast", "paper"), [(key, *(card.get(key, "") for card in cards)) for key in measures]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
