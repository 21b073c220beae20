"""The window's start-up, opening each shipped world, the time from key to picture, and idle CPU use.

python benchmarks/window_speed.py      (Linux, with Xvfb and xdotool)

`window_scale.py` times recording and review.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from scripted_user import TimedUser
from virtual_screen import virtual_screen, wait_for_title

from worldsim.app.process import Process
from worldsim.app.teleop.run import Run
from worldsim.app.teleop.session import Session
from worldsim.app.teleop.worker import serve_world
from worldsim.app.widgets.launch import start_qt
from worldsim.app.widgets.stage import Stage
from worldsim.recorders.console import print_table
from worldsim.sim import make_env
from worldsim.sim.catalogue import shipped_worlds

WORLDSIM = Path(sys.executable).with_name("worldsim")
BARE_WINDOW = """
from PyQt6.QtWidgets import QApplication, QLabel
app, label = QApplication([]), QLabel(windowTitle="bare")
label.show()
app.exec()
"""
FROM_PYTHON = """
import sys, time
from worldsim.sim import make_env
world = make_env(sys.argv[1])
world.reset(seed=0)
print(flush=True)
took = []
for _ in range(21):
    time.sleep(1 / world.data_spec.rate)
    began = time.perf_counter()
    world.step((world.action_space.low + world.action_space.high) / 2)
    took.append(time.perf_counter() - began)
print(sorted(took)[10])
"""


def seconds(value):
    return f"{value:.2f} s"


def milliseconds(value):
    return f"{1000 * value:.1f} ms"


def cpu_seconds(process):
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


def launch(command, *titles, rest=0):
    """The seconds until each title is on show, and the share of a core that it then uses at rest."""
    began = time.perf_counter()
    with psutil.Popen(command) as program:
        times = [wait_for_title(title) or time.perf_counter() - began for title in titles]
        time.sleep(rest / 2)
        before = cpu_seconds(program)
        time.sleep(rest)
        idle = (cpu_seconds(program) - before) / (rest or 1)
        program.terminate()
    return *times, idle


def from_python(world):
    """The seconds until a new Python has reset the world, and those of a step at the world's own pace."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", FROM_PYTHON, world], stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        return time.perf_counter() - began, float(program.stdout.readline())


def start_up(python):
    ours = [launch([WORLDSIM, "gui", "pusht"], "worldsim$", "^pusht", rest=rest) for rest in (0, 0, 6)]
    bare = [launch([sys.executable, "-c", BARE_WINDOW], "^bare$", rest=rest) for rest in (0, 0, 2)]
    shown, drivable, bare_shown = (
        median(run[n] for run in runs) for runs, n in ((ours, 0), (ours, 1), (bare, 0))
    )
    yield "window on screen", seconds(shown), f"{seconds(bare_shown)}, a bare Qt window"
    yield "pusht drivable", seconds(drivable), f"{seconds(python['pusht'][0])}, from Python"
    yield "CPU while idle, all processes", f"{ours[-1][-1]:.1%}", f"{bare[-1][-1]:.1%}, a bare Qt window"


def each_world(python):
    """A step is timed from the window's request until its picture has been recorded and painted."""
    with Session("physics:pusht", "unused") as session:
        user = TimedUser(session)
        for world, (opening, step) in python.items():
            user.window.go("Worlds")
            began = time.perf_counter()
            user.window.worlds.choose(world)
            user.until(lambda: session.player.settled)
            yield f"opening {world}", seconds(time.perf_counter() - began), f"{seconds(opening)}, from Python"
            user.record()
            whole, own = user.steps(21)
            user.key("Escape")
            yield f"  a recorded step of {world}", milliseconds(whole), f"{milliseconds(step)}, from Python"
            yield "    of which beyond the world's own", milliseconds(whole - own), ""
        user.window.close()


def slow_world(name):
    world = make_env(name)
    step = world.step
    world.step = lambda action: time.sleep(2) or step(action)
    return world


def key_to_picture():
    paints, steps, paint, add = [], [], Stage.paintEvent, Run.add
    Stage.paintEvent = lambda stage, event: (
        paint(stage, event),
        paints.append((time.perf_counter(), len(steps))),
    )[0]
    Run.add = lambda run, stepped: (add(run, stepped), steps.append(stepped))[0]
    with Session("pusht", "latency") as session:
        user = TimedUser(session)
        for recording in (False, True):
            rings, pictures, added = [], [], []
            if recording:
                user.key("Space")
            for trial in range(20):
                if not recording:
                    user.key("T")  # back to the start, where the world rests
                user.wait(0.2 + trial / 200)
                held, before = session.steering.target.copy(), len(steps)
                del paints[:]
                began = time.perf_counter()
                user.key("AD"[trial % 2], 0.15)
                user.wait(0.1)
                user.until(lambda: paints and paints[-1][1] > before + 1)  # noqa: B023
                step = next(n for n in range(before, len(steps)) if abs(steps[n].applied - held).max() > 0.01)
                rings.append(paints[0][0] - began)
                pictures.append(next(at for at, count in paints if count > step) - began)
                added.append(pictures[-1] - steps[step].seconds)
            if recording:
                yield (
                    "key to drawn target, recording",
                    milliseconds(median(rings)),
                    "16.7 ms, a frame at 60 Hz",
                )
                yield "key to picture, recording", milliseconds(median(pictures)), "50 ms, half a step"
            else:
                yield "key to picture, from rest", milliseconds(median(pictures)), "16.7 ms, a frame at 60 Hz"
                yield "  of which beyond the world's own step", milliseconds(median(added)), ""
        user.window.close()
    Stage.paintEvent, Run.add = paint, add


def blocks():
    def connect(name, wake):
        return Process(serve_world, (slow_world, name), wake)

    def find_devices():
        session.inputs.look_for()
        user.wait(1.5)

    def drive():
        user.record()
        for name in "DSAW":
            user.key(name, 1)
        user.key("Backspace", 0.1)
        user.key("A", 4)
        user.key("Return")
        user.key("R")

    def change_theme():
        user.window.go("Controls")
        user.wait(0.1)
        user.window.controls.theme.setCurrentText("Dark")

    with Session("pusht", "slow", connect=connect) as session:
        user = TimedUser(session)
        for name, act in {
            "at rest": lambda: user.wait(1),
            "finding devices": find_devices,
            "a take, at 2 s a step": drive,
            "changing theme": change_theme,
        }.items():
            with user.watched():
                act()
                user.wait(0.5)
            yield f"longest block: {name}", milliseconds(user.longest), ""
        user.window.close()


def main():
    for world in shipped_worlds():  # which compiles it
        subprocess.run([sys.executable, "-c", f"import worldsim.sim as s; s.make_env({world!r})"], check=True)
    python = {world: from_python(world) for world in shipped_worlds()}
    with virtual_screen():
        rows = [*start_up(python)]
        app = start_qt()
        rows += [*each_world(python), *key_to_picture(), *blocks()]
        del app  # before its screen goes
    print_table(["measure", "the window", "beside"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORLDSIM_HOME"] = home
        main()
