"""Episodes whose pictures show their own number, 1000 × episode + step, as do their states and actions.

It needs only NumPy, so that the real readers' environments can use it too.
"""

import numpy as np

CAMERAS = {"top": (32, 48), "wrist": (32, 48)}


def paint(number, size, camera=0):
    """Sixteen bits in the green channel, the camera in the red, and a blue that tells RGB from BGR."""
    rows, columns = np.indices(size)
    bit = rows * 4 // size[0] * 4 + columns * 4 // size[1]
    frame = np.full((*size, 3), (20 + 40 * camera, 0, 230), np.uint8)
    frame[..., 1] = 40 + 170 * (number >> bit & 1)
    return frame


def shown(frame):
    """The number and the camera that a picture shows, at any size and through any codec."""
    rows, columns = ((2 * np.arange(4) + 1) * side // 8 for side in frame.shape[:2])
    bits = frame[rows[:, None], columns, 1].ravel() > 125
    assert frame[..., 2].mean() > 200, "red and blue are swapped"
    return int((bits << np.arange(16)).sum()), round((frame[..., 0].mean() - 20) / 40)


def action_of(numbers, size=3):
    return (np.asarray(numbers)[..., None] + np.arange(size) / 4).astype(np.float32)


def state_of(numbers, size=2):
    return -action_of(numbers, size)


def record(name, lengths, cameras=CAMERAS, state=2, action=3, rate=10, kind="learned", first=0, robot="arm"):
    """Even episodes succeed, and have one task; odd ones fail, and have another."""
    from worldsim.recorders import Camera, Dataset, Dimension, Origin, Recorder, Spec

    def joints(count):
        return [Dimension(name=f"joint{i}", unit="rad", low=-1e5, high=1e5) for i in range(count)]

    spec = Spec(
        robot_type=robot,
        rate=rate,
        cameras=[Camera(name=key, height=height, width=width) for key, (height, width) in cameras.items()],
        state=joints(state),
        action=joints(action),
        success_score=1,
    )
    with Recorder(name, spec) as recorder:
        for episode, length in enumerate(lengths, first):
            world = None if kind == "real" else "toy"
            recorder.start(task_of(episode), Origin(kind=kind, world=world, seed=episode))
            for number in range(1000 * episode, 1000 * episode + length):
                pixels = {key: paint(number, size, i) for i, (key, size) in enumerate(cameras.items())}
                observation = {"pixels": pixels, "agent_pos": state_of(number, state)}
                recorder.add(observation, action_of(number, action), number % 1000 / 1000)
            recorder.save(episode % 2 == 0)
    return Dataset(name)


def task_of(episode):
    return ('push the "T"', "=räum auf,\nthen <b>stop</b>")[episode % 2]
