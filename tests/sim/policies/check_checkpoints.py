"""For `.ci/readers`: train on an export with the real lerobot-train, and run the checkpoints in `pusht`.

python check_checkpoints.py LEROBOT_PYTHON FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from worldsim.exporters import export_dataset
from worldsim.recorders import Dataset
from worldsim.recorders.framing import Framing
from worldsim.sim import make_env
from worldsim.sim.rollout import record_rollouts

TINY = {
    "act": "dim_model=32 dim_feedforward=32 n_heads=2 n_encoder_layers=1 n_vae_encoder_layers=1 "
    "chunk_size=8 n_action_steps=4",
    "diffusion": "down_dims=[16,32] horizon=8 n_action_steps=4 drop_n_last_frames=3 num_inference_steps=2",
}
COMMON = "push_to_hub=false device=cpu pretrained_backbone_weights=null"
SEED, STEPS, SIZE = 7, 10, 48
# LeRobot alone, given the recorded observations, must choose the recorded actions.
REPLAY = """
import sys, numpy, torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
for folder in sys.argv[2:]:
    config, rows = PreTrainedConfig.from_pretrained(folder), numpy.load(folder + "/rows.npz")
    policy = get_policy_class(config.type).from_pretrained(folder)
    before, after = make_pre_post_processors(config, folder)
    torch.manual_seed(int(sys.argv[1]))
    for picture, state, action in zip(*(torch.tensor(rows[key]) for key in ("pixels", "state", "action"))):
        seen = {"observation.images.top": picture.permute(2, 0, 1) / 255, "observation.state": state}
        chosen = after(policy.select_action(before(seen)))[0].clamp(0, 512)
        assert torch.allclose(chosen, action, atol=0.05), (config.type, chosen, action)
"""

python, folder = Path(sys.argv[1]), Path(sys.argv[2])
world, framing = make_env("pusht"), Framing(size=SIZE)
play, _ = record_rollouts(world, "play", folder / "play", 2, 30)
export = export_dataset(play, "lerobot", folder / "export", framing=framing).path
trainers = [
    subprocess.Popen(
        [
            python.with_name("lerobot-train"),
            *(
                "--dataset.repo_id=local/worldsim",
                f"--dataset.root={export}",
                f"--output_dir={folder / kind}",
            ),
            *("--steps=2", "--batch_size=2", "--num_workers=0", "--trackio.enable=false"),
            *(f"--policy.{option}" for option in f"type={kind} {COMMON} {options}".split()),
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    for kind, options in TINY.items()
]
for trainer in trainers:
    log = trainer.communicate()[0]
    assert trainer.returncode == 0, log

command = [Path(sys.executable).with_name("worldsim"), "eval-policy", "pusht", "--policy-python", python]
command += [f"--policy={kind}={folder / kind}" for kind in TINY]
command += ["--episodes=2", f"--steps={STEPS}", f"--seed={SEED - 1}", "--no-videos", "--json"]
figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
assert [(s["episodes"], s["faults"]) for s in figures["rankings"][0]["standings"]] == [(2, {})] * 2, figures

models = [folder / kind / "checkpoints" / "last" / "pretrained_model" for kind in TINY]
[view] = framing.reframer(world.data_spec).views
for model, second in zip(
    models, Dataset(Path(figures["report"]).with_name("rollouts")).all_episodes[1::2], strict=True
):
    pixels = [view.show(frame) for frame in second.frames()]
    np.savez(model / "rows.npz", pixels=pixels, state=second.read("state"), action=second.read("action"))
subprocess.run([python, "-c", REPLAY, str(SEED), *models], check=True)
print(f"Checkpoints of {' and '.join(TINY)} chose the same actions in pusht as in LeRobot alone.")
