"""Takes whose every row says which take and step it is, so that any loss or mix-up shows."""

import os
import random
import signal
import sys
import threading

import numpy as np

from worldsim.recorders import Camera, Dimension, Recorder, Spec

NUMBERS = tuple(Dimension(name=name, low=0, high=1e6) for name in ("take", "step"))
SPEC = Spec(
    robot_type="counter",
    rate=10,
    cameras=(Camera(name="top", height=12, width=17), Camera(name="wrist", height=9, width=8)),
    state=NUMBERS,
    action=NUMBERS,
)


def observation(take, step):
    rng = np.random.default_rng([take, step])
    frames = [rng.integers(256, size=camera.shape, dtype=np.uint8) for camera in SPEC.cameras]
    return SPEC.observation(frames, np.float32([take, step]))


def add(recorder, take, step, **options):
    recorder.add(observation(take, step), [take, step + 0.5], step / 4, **options)


def record(recorder, take, steps, success=True):
    recorder.start(str(take))
    for step in range(steps):
        add(recorder, take, step)
    return recorder.save(success)


def steps_of(episode):
    """The step numbers in an episode, once each row is shown to be whole and of one step."""
    state = episode.read("state")
    takes, steps = state.astype(int).T
    assert len(set(takes)) == 1
    assert np.array_equal(episode.read("action"), state + np.float32([0, 0.5]))
    assert np.array_equal(episode.read("score"), steps / 4)
    expected = [observation(takes[0], step)["pixels"] for step in steps]
    for camera in SPEC.camera_names:
        assert np.array_equal(episode.pixels(camera), [pixels[camera] for pixels in expected])
    return steps.tolist()


def record_takes(dataset, first, count):
    with Recorder(dataset, SPEC) as recorder:
        for take in range(first, first + count):
            record(recorder, take, 1 + take % 7)


def press_again(dropped):
    """Python drops a Ctrl-C that lands inside a finalizer, and says so."""
    if dropped.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()


def record_until_killed(dataset, log, first_take, ready):
    """Record, rewind, save and discard at random. Each call is logged before and after it is made."""
    rng, descriptor = random.Random(first_take), os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def logged(take, verb, number, call, *arguments):
        os.write(descriptor, f"{take} begin {verb} {number}\n".encode())
        call(*arguments)
        os.write(descriptor, f"{take} done {verb} {number}\n".encode())

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it
    sys.unraisablehook = press_again
    ready.send(True)
    with Recorder(dataset, SPEC) as recorder:
        for take in range(first_take, first_take + 1000):
            recorder.start(str(take))
            for step in range(rng.randint(1, 40)):
                if rng.random() < 0.05:
                    length = rng.randint(0, recorder.length)
                    logged(take, "rewind", length, recorder.rewind, length)
                logged(take, "add", step, add, recorder, take, step)
            if rng.random() < 0.2:
                logged(take, "discard", 0, recorder.discard)
            else:
                logged(take, "save", 0, recorder.save, True)
