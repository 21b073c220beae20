"""What stands in for the window where there is no screen."""

from itertools import chain
from pathlib import Path

from worldsim.exporters import export_dataset
from worldsim.recorders import Dataset, WorldsimError
from worldsim.recorders.console import printable, progress_bars
from worldsim.recorders.home import DATASET_FILE, dataset_path, home
from worldsim.recorders.video import write_video
from worldsim.sim import make_env
from worldsim.sim.rollout import record_rollouts

EPISODES, STEPS = 3, 200


def demonstrate(world: str, dataset: str | None) -> None:
    """Record scripted play, export it, and film it."""
    # Its own dataset by default, so that scripted play never slips in among demonstrations.
    name = dataset or f"scripted-{Path(world).name.replace(':', '-')}"
    _require_scripted(dataset_path(name))
    env = make_env(world)
    print(f"There is no screen, so scripted play drives {printable(world)} instead of you.", flush=True)
    with progress_bars() as progress:
        path, _ = record_rollouts(env, "play", name, EPISODES, STEPS, progress=progress)
        export = export_dataset(path, "lerobot", progress=progress)
    latest = Dataset(path).all_episodes[-EPISODES:]
    video = home() / "videos" / f"{latest[0].id}.mp4"
    video.parent.mkdir(parents=True, exist_ok=True)
    write_video(video, chain.from_iterable(episode.frames() for episode in latest), env.data_spec.rate)
    for label, place in (("Dataset", path), ("LeRobot export", export.path), ("Video", video)):
        print(f"{label}: {printable(str(place))}")


def _require_scripted(path: Path) -> None:
    episodes = Dataset(path).all_episodes if (path / DATASET_FILE).is_file() else []
    if any(episode.origin.driver != "scripted play" for episode in episodes):
        raise WorldsimError(
            f"There is no screen, and scripted play is not added to the takes in {path}. "
            "Use a desktop, or name a new --dataset."
        )
