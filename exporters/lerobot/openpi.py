"""What openpi needs beside a v2.1 dataset: a training config and normalisation statistics."""

from worldsim.exporters.lerobot.stats import Stats
from worldsim.exporters.lerobot.writing import ACTION, IMAGES, STATE
from worldsim.exporters.target import Target
from worldsim.recorders import Spec
from worldsim.recorders.console import command_line

SCRIPT = "openpi/worldsim_openpi.py"
SLOTS = ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb")
MOST_DIMENSIONS = 32
NO_STATE: Stats = {"mean": [0], "std": [1], "min": [-1], "max": [1], "q01": [-1], "q99": [1]}


def write_kit(spec: Spec, stats: dict[str, Stats], target: Target) -> list[str]:
    cameras = _slots(spec)
    repack = {
        "images": {name: IMAGES + name for name in cameras.values()},
        "actions": ACTION,
        "prompt": "prompt",
    }
    settings = {
        "cameras": cameras,
        "repack": repack | ({"state": STATE} if spec.state else {}),
        "action_size": len(spec.action),
        "action_horizon": min(max(round(spec.rate), 10), 50),  # about a second, as in openpi's own configs
    }
    target.write_json("openpi/config.json", settings)
    norms = {"state": _norm(stats.get(STATE, NO_STATE)), "actions": _norm(stats[ACTION])}
    target.write_json("openpi/assets/worldsim/norm_stats.json", {"norm_stats": norms})
    target.add_kit(SCRIPT)
    script = command_line(target.final / SCRIPT)
    lines = [
        "Train on it in openpi's folder (pi0_worldsim trains pi0). Its config and statistics are included:",
        f"  uv run {script} scripts/train.py pi05_worldsim --exp-name=first",
    ]
    if unused := [name for name in spec.camera_names if name not in cameras.values()]:
        lines.append(f"These models see three cameras, so openpi/config.json leaves out {', '.join(unused)}.")
    if max(len(spec.state), len(spec.action)) > MOST_DIMENSIONS:
        lines.append(f"Their released weights take at most {MOST_DIMENSIONS} state and action dimensions.")
    return lines


def _slots(spec: Spec) -> dict[str, str]:
    """The first camera that is not on a wrist is the base. Wrists come next, the left one first."""
    base = min(spec.camera_names, key=lambda name: "wrist" in name.lower())
    others = [name for name in spec.camera_names if name != base]
    others.sort(key=lambda name: ("wrist" not in name.lower(), "right" in name.lower()))
    return dict(zip(SLOTS, [base, *others], strict=False))


def _norm(stats: Stats) -> Stats:
    """pi0.5 divides by q99 − q01. For a dimension that seldom moves that is 0, so its extremes stand in."""
    ranges = [
        (low, high) if high > low else extremes
        for low, high, *extremes in zip(stats["q01"], stats["q99"], stats["min"], stats["max"], strict=True)
    ]
    q01, q99 = map(list, zip(*ranges, strict=True))
    return {"mean": stats["mean"], "std": stats["std"], "q01": q01, "q99": q99}
