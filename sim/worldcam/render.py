"""`worldsim render`, for scripts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from worldsim.recorders import Camera, Dataset, Episode, WorldsimError
from worldsim.recorders.console import Progress, no_progress
from worldsim.recorders.framing import View
from worldsim.recorders.home import typed_path
from worldsim.recorders.photos import read_photo
from worldsim.recorders.selection import select_episodes
from worldsim.recorders.spec import Frame
from worldsim.recorders.video import write_video
from worldsim.sim.worldcam.film import Codec, continued
from worldsim.sim.worldcam.rays import cameras_at
from worldsim.sim.worldcam.released import PRESETS, VAE_STRIDE, Preset, Released

FRAMES = 4  # behind a latent


@torch.inference_mode()
def render_walk(
    dataset: str | Path,
    output: str | Path,
    preset: str = "worldcam",
    *,
    episode: int = 0,
    picture: str | Path | None = None,
    prompt: str | None = None,
    negative: str = "",
    weights: str | Path | None = None,
    base: str | Path | None = None,
    size: tuple[int, int] | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> int:
    """Draw an episode's path, from its own first frames or from a picture. Returns the video's length."""
    chosen, output = _preset(preset, weights, base, size), typed_path(output)
    if output.exists() or not output.parent.is_dir():
        raise WorldsimError(f"--output must be a new file in a folder that exists, and {output} is not.")
    data = Dataset(dataset)
    if not data.spec.has_rays:
        raise WorldsimError(f"Dataset {data.path} has no camera poses and lens. Import a video with them.")
    (walk,) = select_episodes(data, str(episode)).values()
    view = View.filling(data.spec.cameras[0], *chosen.size[::-1])
    frames, cameras = _start(walk, view, picture, chosen), cameras_at(walk.read("state"))
    if picture is not None:
        cameras = torch.cat([cameras[:1].expand(len(frames) - 1, -1, -1), cameras])
    skipped, length = len(cameras) - len(walk), len(walk)
    padded = torch.cat([cameras[1:], cameras[-1:].expand(-(len(cameras) - 1) % FRAMES, -1, -1)])
    model = Released(chosen)
    words = model.words([negative, chosen.prefix + (walk.task if prompt is None else prompt)])
    codec, dit = Codec(model.vae()), model.dit()
    opening = codec.encode(frames)
    if (dit.design.frames, dit.design.inputs) != (FRAMES, opening.shape[1]):
        raise WorldsimError("The checkpoint was not made for this VAE.")
    lens = view.new.lens
    assert lens

    def latents() -> Iterator[torch.Tensor]:
        yield opening[0]
        yield from continued(dit, chosen, opening[1:], padded.view(-1, FRAMES, 4, 4), lens, words, seed)

    def shown() -> Iterator[Frame]:
        for number, frame in zip(range(-skipped, length), codec.decode(latents()), strict=False):
            progress("Drawing", (skipped + number + 1) / len(cameras))
            if number >= 0:
                yield frame

    try:
        write_video(output, shown(), data.spec.rate)
    except torch.OutOfMemoryError:
        raise WorldsimError("The GPU ran out of memory. Free it, or lower --size.") from None
    return length


def _preset(
    name: str, weights: str | Path | None, base: str | Path | None, size: tuple[int, int] | None
) -> Preset:
    if name not in PRESETS:
        raise WorldsimError(f"There is no preset called {name!r}. Use {', '.join(PRESETS)}.")
    preset = PRESETS[name]
    if size and any(side % (2 * VAE_STRIDE) for side in size):
        raise WorldsimError(f"--size needs sides that are multiples of {2 * VAE_STRIDE}.")
    return preset._replace(
        weights=str(weights or preset.weights), base=str(base or preset.base), size=size or preset.size
    )


def _start(walk: Episode, view: View, picture: str | Path | None, preset: Preset) -> Frame:
    """The frames that fill the first window. A picture is held still for as long."""
    count = 1 + FRAMES * (preset.window.clean + preset.window.noisy)
    if picture is None:
        if len(walk) < count:
            raise WorldsimError(f"The model starts from {count} frames, and the episode has {len(walk)}.")
        return np.stack(list(map(view.show, walk.pixels(None, 0, count))))
    frame = read_photo(typed_path(picture))
    camera = Camera(name="picture", height=frame.shape[0], width=frame.shape[1])
    fitted = View.filling(camera, view.new.height, view.new.width).show(frame)
    return np.repeat(fitted[None], count, axis=0)
