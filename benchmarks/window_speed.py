"""The window's start-up, the time from key to picture, its longest blocks, and its CPU use while idle.

python benchmarks/window_speed.py [WORLD]      (Linux, with Xvfb and xdotool)
"""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from PyQt6.QtCore import Qt, QTimer
from scripted_user import ScriptedUser
from virtual_screen import virtual_screen, wait_for_title

from worldsim.app.process import Process
from worldsim.app.teleop.run import Run
from worldsim.app.teleop.session import Session
from worldsim.app.teleop.worker import serve_world
from worldsim.app.widgets.launch import start_qt
from worldsim.app.widgets.stage import Stage
from worldsim.recorders import Dataset
from worldsim.recorders.console import print_table
from worldsim.sim import make_env

WORLDSIM = Path(sys.executable).with_name("worldsim")
EPISODES = 2000


def cpu_seconds(pid):
    """Of a process and its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = [
        c for task in Path(f"/proc/{pid}/task").iterdir() for c in (task / "children").read_text().split()
    ]
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def start_up(world):
    runs = []
    for last in (False, False, True):
        began = time.perf_counter()
        with subprocess.Popen([WORLDSIM, "gui", world]) as program:
            wait_for_title("worldsim$")
            shown = time.perf_counter() - began
            wait_for_title(f"^{Path(world).name}.*worldsim$")
            runs.append((shown, time.perf_counter() - began))
            if last:
                time.sleep(4)
                before = cpu_seconds(program.pid)
                time.sleep(10)
                idle = (cpu_seconds(program.pid) - before) / 10
            program.terminate()
    yield "window on screen", f"{median(run[0] for run in runs):.2f} s"
    yield "drivable", f"{median(run[1] for run in runs):.2f} s"
    yield "CPU while idle, all processes", f"{idle:.1%} of a core"


def slow_world(name):
    world = make_env(name)
    step = world.step
    world.step = lambda action: time.sleep(2) or step(action)
    return world


def large_dataset(world):
    command = ["rollout", world, "--episodes", "20", "--steps", "200", "--dataset", "large"]
    subprocess.run([WORLDSIM, *command], check=True, capture_output=True)
    episodes = Dataset("large").all_episodes
    for number in range(EPISODES - len(episodes)):
        path = episodes[number % len(episodes)].path
        os.link(path, path.with_name(f"0-{number:05d}.h5"))
    assert len(Dataset("large").all_episodes) == EPISODES


class Bench(ScriptedUser):
    """With a heartbeat that notices when the window stops answering."""

    def __init__(self, session):
        super().__init__(session)
        gc.freeze()
        self.heart = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer, timeout=self.beat)

    def beat(self):
        now = time.perf_counter(), time.thread_time()
        self.longest = tuple(
            max(most, b - a) for most, a, b in zip(self.longest, self.last, now, strict=True)
        )
        self.last = now

    def block(self, name, *acts):
        self.last, self.longest = (time.perf_counter(), time.thread_time()), (0, 0)
        self.heart.start()
        for act in acts:
            act()
            self.wait(0.1)
        self.wait(0.5)
        self.heart.stop()
        return f"longest block: {name}", "{:.0f} ms ({:.0f} ms of CPU)".format(
            *(1000 * t for t in self.longest)
        )


def key_to_picture(world):
    paints, steps, paint, add = [], [], Stage.paintEvent, Run.add
    Stage.paintEvent = lambda stage, event: (
        paint(stage, event),
        paints.append((time.perf_counter(), len(steps))),
    )[0]
    Run.add = lambda run, stepped: (add(run, stepped), steps.append(stepped))[0]
    with Session(world, "latency") as session:
        bench = Bench(session)
        for recording in (False, True):
            rings, pictures, added = [], [], []
            if recording:
                bench.key("Space")
            for trial in range(20):
                if not recording:
                    bench.key("T")  # back to the start, where the world rests
                bench.wait(0.2 + trial / 200)
                held, before = session.steering.target.copy(), len(steps)
                del paints[:]
                began = time.perf_counter()
                bench.key("AD"[trial % 2], 0.15)
                bench.wait(0.1)
                bench.until(lambda: paints and paints[-1][1] > before + 1)  # noqa: B023
                step = next(n for n in range(before, len(steps)) if abs(steps[n].applied - held).max() > 0.01)
                rings.append(paints[0][0] - began)
                pictures.append(next(at for at, count in paints if count > step) - began)
                added.append(pictures[-1] - steps[step].seconds)
            if recording:
                yield "key to drawn target, recording", f"{1000 * median(rings):.1f} ms"
                yield (
                    "key to picture, recording (waits for the next step)",
                    f"{1000 * median(pictures):.1f} ms",
                )
            else:
                yield "key to picture, from rest", f"{1000 * median(pictures):.1f} ms"
                yield "  of which beyond the world's own step", f"{1000 * median(added):.1f} ms"
        bench.window.close()
    Stage.paintEvent, Run.add = paint, add


def blocks(world):
    with Session(
        world, "large", connect=lambda name, wake: Process(serve_world, (slow_world, name), wake)
    ) as session:
        bench = Bench(session)
        window, review = bench.window, bench.window.review.review

        def keys(names, seconds=0.0):
            return [lambda name=name: bench.key(name, seconds) for name in names.split()]

        yield bench.block("finding devices", session.inputs.look_for, lambda: bench.wait(2))
        driving = (
            keys("Space")
            + keys("D S A W D", 1)
            + keys("Backspace", 0.1)
            + keys("A P P", 2)
            + keys("Return R")
        )
        yield bench.block("a take, at 2 s a step", *driving)
        yield bench.block(
            f"opening Review on {EPISODES}",
            lambda: window.go("Review"),
            lambda: bench.until(lambda: not review.surveying),
        )
        yield bench.block(
            "browsing and scrubbing",
            *keys("Down PageDown PageDown Right Right End Home Space Tab Tab Tab Tab"),
        )
        yield bench.block("labelling and trimming", *keys("Down S F Right I T Delete Delete"))
        yield bench.block(
            "changing page", *(lambda name=name: window.go(name) for name in [*window.pages, "Export"])
        )
        yield bench.block(
            "exporting", window.export.start.click, lambda: bench.wait(3), window.export.cancel.click
        )
        yield bench.block(
            "changing theme", lambda: window.go("Controls"), lambda: window.controls.theme.setCurrentIndex(2)
        )
        yield bench.block(
            "changing world",
            lambda: window.worlds.choose("physics:pusht"),
            lambda: bench.until(lambda: session.player.settled),
        )
        window.close()


def main(world="pusht"):
    os.environ["WORLDSIM_HOME"] = home = tempfile.mkdtemp()
    try:
        large_dataset(world)
        with virtual_screen():
            rows = [*start_up(world)]
            app = start_qt()
            rows += [*key_to_picture(world), *blocks(world)]
            del app  # before its screen goes
    finally:
        shutil.rmtree(home)
    print_table(["measure", world], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
