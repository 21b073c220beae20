"""A scene is one file, found by its name."""

import subprocess
import sys

import numpy as np
import pytest
from toy_scene import Pucks

from worldsim.recorders import Dataset, WorldsimError
from worldsim.sim.rollout import named_policy

DIAL = '''"""Turn the dial.

More about it."""
import numpy as np
from worldsim.recorders import Camera, Dimension, Spec
from worldsim.sim.physics.scene import Scene
from worldsim.sim.world import View

ANGLE, EYE = [Dimension(name="angle", low=0, high=255)], Camera(name="top", height=8, width=8)

class Dial(Scene):
    def __init__(self):
        super().__init__(Spec(robot_type="dial", rate=5, cameras=[EYE], state=ANGLE, action=ANGLE))
    def begin(self):
        self.angle = np.float32([0])
    def advance(self, action):
        self.angle[:] = action
    def view(self):
        return View([np.full(EYE.shape, self.angle[0], np.uint8)], self.angle.copy())
'''
# Runs with the given folder's files among the scenes.
PROGRAM = """
import pkgutil, sys
listing = pkgutil.iter_modules
pkgutil.iter_modules = lambda path: listing(path.append(sys.argv[1]) or path)
from worldsim.sim import make_env, scenes
pkgutil.iter_modules = listing
from worldsim.sim.catalogue import list_worlds
tasks = {entry.name: entry.task for entry in list_worlds()}
assert (tasks["physics:dial"], tasks["physics:typo"], tasks["physics:empty"]) == ("Turn the dial.", "", "")
assert not [name for name in sys.modules if name.startswith("worldsim.sim.scenes.")]
assert not any("._" in name for name in tasks)

from worldsim.sim.rollout import record_rollouts
record_rollouts(make_env("physics:dial"), "play", "turns", 1, 5)
make_env("physics:empty")
"""


def test_a_new_file_is_listed_without_being_run_and_then_plays(tmp_path):
    for name, text in {"dial.py": DIAL, "typo.py": "def (", "empty.py": "", "._dial.py": "\0"}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    done = subprocess.run([sys.executable, "-Bc", PROGRAM, tmp_path], capture_output=True, text=True)
    assert "empty.py must define one subclass of Scene" in done.stderr
    (episode,) = Dataset("turns").episodes
    assert (episode.task, episode.origin.world, len(episode)) == ("Turn the dial.", "physics:dial", 5)


def test_a_scene_without_its_own_save_and_load_is_restored_however_often():
    scene = Pucks()
    scene.reset(seed=0)
    mark, before = scene.snapshot(), scene.render()
    for _ in range(2):
        scene.pucks += 3  # in place
        scene.reset(seed=1)
        scene.restore(mark)
        assert np.array_equal(scene.render(), before) and scene.origin.seed == 0


def test_a_scene_without_a_demonstrator_says_so():
    with pytest.raises(WorldsimError, match="no demonstrator"):
        named_policy(Pucks(), "demonstrator")


def test_a_learned_worlds_scripts_need_no_physics_engine():
    program = (
        "import sys; sys.modules.update(mujoco=None, pymunk=None)\n"
        "from worldsim.sim.scenes import watching_scripts\n"
        "assert all(watching_scripts(robot).demonstrator for robot in ('pile', 'rope', 'grasp', 'walker'))\n"
        "assert not any(map(watching_scripts, ('pusht', 'walk', 'so101_sim')))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
