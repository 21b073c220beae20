"""Recording and review in the real window: a small dataset, 10,000 episodes, an hour's take, four cameras.

python benchmarks/window_scale.py [CASE ...]      (Linux, with Xvfb)

Each case has a process of its own. The world is `pusht`, but for the four 480×640 cameras, whose pictures are
made up. The hour is stepped as fast as the world goes. Indented rows are the same work from Python.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from made_up_sources import Size, pictures, record, spec_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from virtual_screen import virtual_screen

from worldsim.app.process import Process
from worldsim.app.teleop.session import Session
from worldsim.app.teleop.worker import serve_world
from worldsim.recorders import Dataset, Origin, Recorder
from worldsim.recorders.console import print_table
from worldsim.sim import make_env
from worldsim.sim.description import Description
from worldsim.sim.world import View, World

CASES = {  # the episodes that are there already, and the steps of the new take
    "small": (20, 200),
    "10,000": (10_000, 200),
    "hour": (20, 36_000),
    "cameras": (2, 200),
}
REVIEW_KEYS = "Space Space Down PageDown Up PageUp Tab Tab Tab Tab S F Right I T Delete Delete"
CAMERAS = Size(episodes=2, steps=50, cameras=4, height=480, width=640)


class Slides(World):
    """Noisy pictures, which are as hard to compress as a real camera's."""

    def __init__(self):
        super().__init__(Description(spec=spec_of(CAMERAS), task="Slide the block.", effectors=()), Origin())
        self._pictures, self._step = pictures(CAMERAS, noise=2), 0

    def locate(self, frames, state, context):
        return 0

    def begin(self):
        self._step = 0

    def advance(self, action):
        self._step += 1

    def view(self):
        frames = [self._pictures[(self._step + camera) % 20].copy() for camera in range(CAMERAS.cameras)]
        return View(frames, np.zeros(2, np.float32), 0.0)

    def save(self):
        return self._step

    def load(self, saved):
        self._step = saved


def make(case):
    return Slides() if case == "cameras" else make_env("pusht")


def fill(case):
    """Beyond the first 20, the episodes are links to those."""
    if case == "cameras":
        record(case, CAMERAS, pictures(CAMERAS, noise=2))
        return
    command = ["rollout", "pusht", "--episodes", "20", "--steps", "200", "--dataset", case]
    subprocess.run([Path(sys.executable).with_name("worldsim"), *command], check=True, capture_output=True)
    paths = [episode.path for episode in Dataset(case)]
    for number in range(CASES[case][0] - len(paths)):
        os.link(paths[number % 20], paths[0].with_name(f"0-{number:05d}.h5"))
    assert len(Dataset(case)) == CASES[case][0]


def took(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text(encoding="utf-8")
    return f"{int(status.partition('VmHWM:')[2].split()[0]) / 1024:.0f} MB"


class Clock:
    """It can be wound on, so that an hour need not take one."""

    ahead = 0.0

    def __call__(self):
        return time.monotonic() + self.ahead


def wind_on(user, clock, steps):
    """The window's own session records, to and fro, without painting."""
    session, keyboard, woken = user.session, user.session.inputs.keyboard, threading.Event()
    waker, session.on_wake = session.on_wake, woken.set
    while len(session.take) < steps:
        keyboard.release_all()
        keyboard.press("DSAW"[len(session.take) // 8 % 4])
        clock.ahead += 1 / session.player.opened.spec.rate
        woken.clear()
        session.tick()
        if session.player.busy:
            woken.wait(1)
    keyboard.release_all()
    session.on_wake = waker
    user.window.tick()


def recording(user, clock, steps):
    run, shelf = user.session.player.run, user.session.shelf

    def rewind():
        shown = run.shown
        user.press("Backspace")
        user.until(lambda: run.shown is not shown)
        user.window.record.stage.repaint()

    def carry_on():
        length = len(run)
        user.release("Backspace")
        user.until(lambda: len(run) > length)

    def save():
        user.key("Return")
        user.record()

    user.record()
    wind_on(user, clock, steps - 21)
    user.wait(0.2)
    with user.watched():
        yield "a step, recorded and painted", user.steps(21)[0]
        yield "rewind: key to picture", took(rewind)
        user.until(lambda: len(run) < steps - 20)
        yield "rewind: letting go to the next step", took(carry_on)
        user.until(lambda: len(run) >= steps)
        count, began = len(shelf.episodes), time.perf_counter()
        yield "save to next take", took(save)
        user.key("Escape")
        user.until(lambda: len(shelf.episodes) > count)
        yield "save to episode, in the background", time.perf_counter() - began
    yield "longest block in recording", user.longest, user.longest_cpu


def reviewing(user):
    window, rng = user.window, np.random.default_rng(0)

    def seek(row):
        frames = review.frames
        window.review.scrubber.seek(row)
        user.until(lambda: window.review.cameras.frames is not frames)
        window.review.cameras.repaint()

    with user.watched():
        began = time.perf_counter()
        window.go("Review")
        review = window.review.review
        user.until(lambda: review.frames and review.tracks)
        yield "Review, to the picture and plot", time.perf_counter() - began
        rows = rng.integers(review.selected.recorded, size=21).tolist()
        yield "scrubbing to a frame", median(took(seek, row) for row in rows)
        user.until(lambda: not review.census.busy)
        yield "Review, until all are checked", time.perf_counter() - began
        for name in REVIEW_KEYS.split():
            user.key(name)
            user.wait(0.1)
    yield "longest block in Review", user.longest, user.longest_cpu
    with user.watched():
        for name in [*window.pages, "Export"]:
            window.go(name)
            user.wait(0.2)
        window.export.start.click()
        user.wait(1.5)
        window.export.cancel.click()
        user.until(lambda: not window.export.job.running)
    yield "longest block in other pages and export", user.longest, user.longest_cpu


def in_window(case):
    from scripted_user import TimedUser

    from worldsim.app.widgets.launch import start_qt

    def connect(name, wake):
        return Process(serve_world, (make, name), wake)

    clock, app, began = Clock(), start_qt(), time.perf_counter()
    with Session(case, case, seed=0, connect=connect, clock=clock) as session:
        user = TimedUser(session)
        rows = [("world open and dataset listed", time.perf_counter() - began)]
        rows += [*recording(user, clock, CASES[case][1]), *reviewing(user)]
        others = [child.pid for child in psutil.Process().children() if "spawn_main" in str(child.cmdline())]
        rows += zip(
            (f"peak memory: {name}" for name in ("window", "world", "Review's reader")),
            map(peak_megabytes, (os.getpid(), *sorted(others))),
            strict=False,
        )
        user.window.close()
    del user, app
    return {name: figures for name, *figures in rows}


def from_python(case):
    """Under the row of the window's that each stands beside."""
    began, world, dataset = time.perf_counter(), make(case), Dataset(case)
    seen, newest = world.reset(seed=0)[0], dataset.all_episodes[-1].untrimmed()
    opening, action, mark = time.perf_counter() - began, newest.read("action")[0], world.snapshot()
    with Recorder(f"{case} from Python", world.data_spec) as recorder:
        recorder.start("")
        step = median(
            time.sleep(0.05) or took(lambda: recorder.add(world.step(action)[0], action)) for _ in range(21)
        )
        rewind = took(lambda: (recorder.rewind(1), world.restore(mark), world.step(action)))
        saving = took(lambda: (recorder.save(), recorder.start(""), recorder.add(seen, action)))
    rows = np.random.default_rng(0).integers(len(newest), size=21).tolist()
    return {
        "world open and dataset listed": [opening],
        "a step, recorded and painted": [step],
        "rewind: letting go to the next step": [rewind],
        "save to next take": [saving],
        "scrubbing to a frame": [median(took(newest.observation, row) for row in rows)],
        "Review, until all are checked": [took(lambda: [e.read("action") for e in dataset.all_episodes])],
        "peak memory: world": [peak_megabytes(os.getpid())],
    }


def cell(figure, cpu=None):
    if isinstance(figure, str):
        return figure
    text = f"{figure:.2f} s" if figure > 0.3 else f"{1000 * figure:.1f} ms"
    return text if cpu is None else f"{text} ({1000 * cpu:.0f} CPU)"


def apart(work, case):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, case).result()


def main(cases):
    ours, python, rows = [], [], []
    with virtual_screen():
        for case in cases:
            fill(case)
            ours.append(apart(in_window, case))
            python.append(apart(from_python, case))
    for name in ours[0]:
        rows.append([name, *(cell(*column[name]) for column in ours)])
        if name in python[0]:
            rows.append(["    from Python", *(cell(*column[name]) for column in python)])
    print_table(["measure", *cases], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORLDSIM_HOME"] = home
        main(sys.argv[1:] or list(CASES))
