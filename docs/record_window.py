"""Make the pictures in docs/images from the real window. Needs Linux and Xvfb, and takes a few minutes.

python docs/record_window.py

A script that sees only the pictures first rehearses in the learned `pusht` world. Its best attempt is then
played into the window as mouse events, with one slip that is rewound.
"""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from virtual_screen import virtual_screen

from worldsim.app.teleop.session import Session
from worldsim.recorders import Recorder
from worldsim.sim import make_env

IMAGES = Path(__file__).with_name("images")
SIZE = 1240, 684
ATTEMPTS, MOST_STEPS = 24, 220
STRIDE = 30  # the most that the pointer moves in a step
SLIP_STEPS = 12


class Attempt(NamedTuple):
    seed: int
    actions: list
    scores: list
    alarmed: bool

    def merit(self):
        return not self.alarmed, self.scores[0] < 0.1, self.scores[-1], -len(self.actions)


def towards(start, goal, stride=STRIDE):
    return np.float32(start + (goal - start) * stride / max(np.linalg.norm(goal - start), stride))


def rehearse(dataset):
    """Attempts, which also fill the dataset. The physics scene only finds the block in each picture."""
    from worldsim.sim.scenes.pusht.play import Player

    world, finder = make_env("pusht"), make_env("physics:pusht")
    with Recorder(dataset, world.data_spec) as recorder:
        for seed in range(ATTEMPTS):
            seen, _ = world.reset(seed=seed)
            recorder.start(world.description.task, world.origin.model_copy(update={"driver": "scripted"}))
            action, actions, scores, alarms = seen["agent_pos"], [], [], []
            goal, goals = action, Player(finder.block, np.random.default_rng(seed), action).demonstrate()
            while len(actions) < MOST_STEPS and (not scores or scores[-1] < 1):
                after, score, success, _, info = world.step(action)
                recorder.add(seen, action, score, info["alarm"])
                actions, scores, alarms = [*actions, action], [*scores, score], [*alarms, info["alarm"]]
                seen = after
                if np.allclose(action, goal):
                    finder.reset(options={"observation": seen})
                    goal = next(goals)
                action = towards(action, goal)
            recorder.save(success)
            print(f"Attempt {seed}: score {scores[-1]:.2f} after {len(actions)} steps", flush=True)
            best = int(np.argmax(scores)) + 1
            yield Attempt(seed, actions[:best], scores[:best], any(alarms[:best]))


def perform(user, attempt):
    """Yields whenever a frame of the film is due."""
    session, actions = user.session, attempt.actions

    def hold(seconds):
        for _ in range(round(seconds * 10)):
            user.wait(0.1)
            yield

    def drag(path):
        """Each move comes just after a step has begun, so that the next step takes it."""
        for number, action in enumerate(path):
            step = len(session.take) + session.player.busy
            user.mouse("Move" if number else "Press", action)
            user.until(lambda: len(session.take) + session.player.busy > step)  # noqa: B023
            yield
        user.mouse("Release", path[-1])

    slip = next(step for step, score in enumerate(attempt.scores) if score > 0.5)
    yield from hold(1)
    user.key("Space")
    user.until(lambda: session.take is not None)
    yield from drag(actions[1:slip])
    user.window.grab().save(str(IMAGES / "record.png"))
    slipping = [actions[slip - 1]]
    beyond = slipping[0] + (256 - slipping[0]) * 50
    for _ in range(SLIP_STEPS):
        slipping.append(towards(slipping[-1], beyond, 18))
    yield from drag(slipping[1:])
    user.press("Backspace")
    while len(session.take) > slip:
        yield from hold(0.1)
    user.mouse("Press", actions[len(session.take)])
    user.release("Backspace")
    yield from drag(actions[len(session.take) + session.player.busy :])
    user.until(lambda: len(session.take) >= len(actions))
    reached = session.player.run.shown.score
    assert reached > attempt.scores[-1] - 0.02, "The machine was too busy to keep time. Run this again."
    yield from hold(0.5)
    user.key("Return")
    yield from hold(2)


def frame_of(window):
    image = window.grab().toImage()
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    return av.VideoFrame.from_ndarray(pixels.reshape(image.height(), image.width(), 4), "bgra")


def write_gif(path, frames):
    tenth, graph = Fraction(1, 10), av.filter.Graph()
    source = graph.add_buffer(width=SIZE[0], height=SIZE[1], format="bgra", time_base=tenth)
    split, palette = graph.add("split"), graph.add("palettegen")
    use, sink = graph.add("paletteuse", "dither=none"), graph.add("buffersink")
    source.link_to(split)
    split.link_to(use, 0, 0)
    split.link_to(palette, 1, 0)
    palette.link_to(use, 0, 1)
    use.link_to(sink)
    graph.configure()
    for number, frame in enumerate(frames):
        frame.pts, frame.time_base = number, tenth
        source.push(frame)
    source.push(None)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("gif", 10, width=SIZE[0], height=SIZE[1], pix_fmt="pal8")
        for _ in frames:
            file.mux(stream.encode(sink.pull()))
        file.mux(stream.encode())


def photograph(user):
    window = user.window
    for page, theme in (("Export", "Light"), ("Worlds", "Light"), ("Controls", "Dark"), ("Review", "Dark")):
        window.controls.theme.setCurrentText(theme)
        window.go(page)
        user.wait(1)
        if page == "Review":
            user.until(lambda: not window.reader.busy)
            window.review.review.seek(window.review.review.selected.recorded // 2)
            user.wait(1)
        window.grab().save(str(IMAGES / f"{page.lower()}.png"))


def rehearse_best():
    return max(rehearse("scripted"), key=Attempt.merit)


def main():
    with ProcessPoolExecutor(1) as apart:  # OpenCV must stay out of the window's process
        attempt = apart.submit(rehearse_best).result()

    from scripted_user import ScriptedUser

    from worldsim.app.widgets.launch import start_qt

    with virtual_screen(), Session("pusht", "scripted", seed=attempt.seed) as session:
        app, user = start_qt(), ScriptedUser(session)
        user.window.resize(*SIZE)
        session.preferences.change(mouse_speed=4)  # so that the target never trails the pointer
        user.wait(0.5)
        frames = [frame_of(user.window) for _ in perform(user, attempt)]
        photograph(user)
        user.window.close()
        del user, app  # before their screen goes
    write_gif(IMAGES / "window.gif", frames)
    print(f"Seed {attempt.seed} reached {attempt.scores[-1]:.2f}. Wrote {len(frames)} frames to {IMAGES}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORLDSIM_HOME"] = home
        main()
