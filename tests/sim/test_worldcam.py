"""The full-size model's code, with small random weights."""

import av
import cv2
import numpy as np
import pytest
import torch
from diffusers import AutoencoderKLWan, FlowMatchEulerDiscreteScheduler, WanTransformer3DModel
from diffusers.loaders.single_file_utils import convert_wan_transformer_to_diffusers
from mock_hub import mock_hub
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, UMT5Config, UMT5EncoderModel

from worldsim.recorders import WorldsimError
from worldsim.recorders.poses import exponential
from worldsim.recorders.spec import Lens
from worldsim.sim import make_env
from worldsim.sim.rollout import record_rollouts
from worldsim.sim.worldcam import released, sampler
from worldsim.sim.worldcam.design import DitDesign
from worldsim.sim.worldcam.dit import Dit, Window
from worldsim.sim.worldcam.film import Codec, Latent, continued
from worldsim.sim.worldcam.memory import Memory
from worldsim.sim.worldcam.rays import pixel_rays, plucker
from worldsim.sim.worldcam.released import CHECKPOINT, PRESETS, Released
from worldsim.sim.worldcam.render import render_walk

PRESET = PRESETS["worldcam"]
LENS = Lens(fx=0.5, fy=0.9)


def released_shapes(width, hidden, blocks, text, frequencies):
    """The keys of Wan 2.1, with WorldCam's camera MLPs."""
    layers = {
        "text_embedding.0": (width, text),
        "text_embedding.2": (width, width),
        "time_embedding.0": (width, frequencies),
        "time_embedding.2": (width, width),
        "time_projection.1": (6 * width, width),
        "patch_embedding": (width, 16, 1, 2, 2),
        "head.head": (64, width),
    }
    shapes = {"head.modulation": (1, 2, width)}
    for block in (f"blocks.{number}" for number in range(blocks)):
        shapes[f"{block}.modulation"] = (1, 6, width)
        for attention in (f"{block}.self_attn", f"{block}.cross_attn"):
            layers |= {f"{attention}.{part}": (width, width) for part in "qkvo"}
            shapes |= {f"{attention}.norm_{part}.weight": (width,) for part in "qk"}
        layers |= {
            f"{block}.norm3": (width,),
            f"{block}.ffn.0": (hidden, width),
            f"{block}.ffn.2": (width, hidden),
            f"{block}.plucker_embedder.mlp.0": (2 * width, 24),
            f"{block}.plucker_embedder.mlp.2": (width, 2 * width),
        }
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def random_weights(*sizes):
    torch.manual_seed(0)
    shapes = released_shapes(*sizes)
    return {name: torch.randn(s) / np.prod(s[1:]) ** 0.5 * 0.7 for name, s in shapes.items()}


def design(width, heads, hidden, blocks, text, frequencies):
    sizes = {"patch": 2, "inputs": 16, "outputs": 16, "frames": 4, "ray_hidden": 2 * width}
    return DitDesign(
        width=width, heads=heads, hidden=hidden, blocks=blocks, text=text, frequencies=frequencies, **sizes
    )


def cameras(twists):
    return torch.tensor(exponential(twists)).float()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny model")
    save_file(random_weights(16, 24, 1, 8, 8), folder / CHECKPOINT)
    AutoencoderKLWan(base_dim=2, dim_mult=[1, 1, 1, 1], num_res_blocks=1).save_pretrained(folder / "vae")
    text = UMT5Config(vocab_size=8, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1)
    UMT5EncoderModel(text).save_pretrained(folder / "text_encoder")
    words = Tokenizer(models.WordLevel({"<pad>": 0, "<unk>": 1, "snow": 2, "sand": 3}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>").save_pretrained(folder / "tokenizer")
    return folder


def local(folder):
    return PRESET._replace(weights=str(folder), base=str(folder), size=(32, 16))


@torch.no_grad()
def test_with_its_camera_mlps_zeroed_the_network_is_diffusers_wan():
    weights, ours = random_weights(80, 96, 2, 12, 16), Dit(design(80, 2, 96, 2, 12, 16))
    ours.load_state_dict(weights)
    theirs = WanTransformer3DModel(
        num_attention_heads=2, attention_head_dim=40, ffn_dim=96, num_layers=2, text_dim=12, freq_dim=16
    )
    theirs.load_state_dict(
        convert_wan_transformer_to_diffusers({k: v for k, v in weights.items() if "plucker" not in k})
    )
    latents, levels, words = torch.randn(2, 5, 16, 6, 8), torch.rand(2, 5), torch.randn(2, 7, 12)
    expected = theirs(
        latents.transpose(1, 2), 1000 * levels.repeat_interleave(12, 1), words
    ).sample.transpose(1, 2)
    window = Window(latents, levels, torch.arange(5), torch.randn(2, 5, 3, 4, 24))
    assert (ours(window, words) - expected).abs().max() > 0.1
    for block in ours.blocks:
        for weight in block.plucker_embedder["mlp"][2].parameters():
            weight.zero_()
    torch.testing.assert_close(ours(window, words), expected, atol=2e-4, rtol=0)
    torch.testing.assert_close(ours(window, words, slice(1, 3)), expected[:, 1:3], atol=2e-4, rtol=0)


def test_at_full_size_it_has_the_released_keys_and_shapes():
    with torch.device("meta"):
        dit = Dit(design(1536, 12, 8960, 30, 4096, 256))
    assert {k: tuple(v.shape) for k, v in dit.state_dict().items()} == released_shapes(
        1536, 8960, 30, 4096, 256
    )


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda weights: weights.pop("blocks.0.norm3.bias"), "Missing key"),
        (lambda weights: weights.update(stray=torch.ones(1)), "Unexpected key"),
        (lambda weights: weights.pop("blocks.0.plucker_embedder.mlp.0.weight"), "lacks 'blocks.0.plucker"),
    ],
)
def test_a_checkpoint_loads_strictly(tiny, tmp_path, change, cause):
    weights = random_weights(16, 24, 1, 8, 8)
    assert Released(local(tiny)).dit().state_dict().keys() == weights.keys()
    change(weights)
    save_file(weights, tmp_path / "other.safetensors")
    with pytest.raises(WorldsimError, match=cause):
        Released(local(tiny)._replace(weights=str(tmp_path / "other.safetensors"))).dit()


def test_the_schedule_is_the_published_one():
    scheduler = FlowMatchEulerDiscreteScheduler(shift=5)
    scheduler.set_timesteps(sigmas=np.arange(64, 0, -1) / 64)
    by_number = scheduler.sigmas.flip(0)
    expected = [[by_number[8 * (slot + 1) - substep] for slot in range(8)] for substep in range(9)]
    torch.testing.assert_close(sampler.schedule(PRESET.window), torch.tensor(expected))
    assert sampler.slot_times(16, 4).tolist() == [*range(16), 50, 50, 50, 50]


def test_the_sampler_carries_noise_to_the_guided_target_through_every_stage():
    noise = torch.randn(16, 1, 2, 2)

    def velocity(latents, levels, prompted):
        return (latents - (1.0 if prompted else 0.5)) / levels[:, None, None, None]

    latents = noise[:8]
    for fresh in noise[8:]:
        finished, latents = sampler.stage(PRESET.window, velocity, latents, fresh)
    torch.testing.assert_close(finished, torch.full((1, 2, 2), 0.5 + 4 * 0.5))
    torch.testing.assert_close(
        latents, sampler.noised(torch.full((8, 1, 2, 2), 2.5), noise[8:], sampler.schedule(PRESET.window)[0])
    )


def test_the_sink_takes_the_oldest_clean_slot():
    window = PRESET.window.model_copy(update={"clean": 3})
    assert sampler.short_term(window, "first", list("abcd")) == list("bcd")
    assert sampler.short_term(window.model_copy(update={"sink": True}), "first", ["a"]) == ["first", "a", "a"]


def test_rays_are_plucker_and_do_not_depend_on_where_the_window_stands():
    path, rays = cameras(np.random.default_rng(0).normal(size=(1, 3, 4, 6))), pixel_rays(LENS, 3, 5)
    found = plucker(path, rays)
    torch.testing.assert_close(plucker(cameras(np.ones(6)) @ path, rays), found, atol=1e-5, rtol=0)
    moved_right = plucker(cameras([[[[0] * 6, [2, 0, 0, 0, 0, 0]]]]), rays)[0, 0, 1, 2]
    assert moved_right.tolist() == [0, 0, 1, 0, 0, 0, 0, 0, 1, 0, -2, 0]


def test_memory_takes_the_nearest_places_and_then_the_nearest_headings():
    def at(x, heading):
        return Latent(cameras([[x, 0, 0, 0, 0, 0]]) @ cameras([0, 0, 0, 0, heading, 0]), (x, heading))

    memory = Memory.of([at(0, 3), at(0.1, 1), at(0.2, 0.5), at(9, 0)], 4, 1.0)
    assert [entry.values for entry in memory.retrieve(torch.eye(4), 3, 2)] == [(0.2, 0.5), (0.1, 1)]
    fuller = memory.adding(at(-9, 0))
    assert [entry.values for entry in fuller.entries] == [(0, 3), (0.1, 1), (9, 0), (-9, 0)]
    assert len(memory.entries) == 4 and memory.adding(at(-9, 0), spared=4).entries == memory.entries


@torch.no_grad()
def test_the_window_has_the_released_layout_and_recalls_by_pose(tiny):
    dit, seen = Released(local(tiny)).dit().float(), []
    forward = dit.forward
    dit.forward = lambda window, *rest: seen.append(window) or forward(window, *rest)
    there_and_back = np.abs(np.arange(-80, 80)).reshape(40, 4, 1) * np.array([0, 0, 0, 0, 0.03, 0])
    preset = PRESET._replace(window=PRESET.window.model_copy(update={"substeps": 1, "guidance": 1}))
    opening = torch.randn(16, 16, 2, 4)
    latents = list(continued(dit, preset, opening, cameras(there_and_back), LENS, torch.randn(2, 3, 8), 0))
    assert len(latents) == 40 and [len(window.times) for window in seen] == [16] * 30 + [20] * 2
    last = seen[-1]
    assert (last.levels[0] > 0).tolist() == [False] * 8 + [True] * 8 + [False] * 4
    assert torch.equal(last.latents[0, :8], torch.stack(latents[31:39]))
    assert torch.equal(last.latents[0, 16], latents[1])


@torch.no_grad()
def test_decoding_latent_by_latent_is_the_vaes_own_decoding(tiny):
    vae = Released(local(tiny)).vae().cpu()
    frames = np.random.default_rng(0).integers(0, 256, (9, 16, 32, 3), np.uint8)
    whole = vae(torch.tensor(frames).permute(3, 0, 1, 2)[None] / 127.5 - 1).sample[0].permute(1, 2, 3, 0)
    streamed = np.array(list(Codec(vae).decode(Codec(vae).encode(frames))))
    assert np.abs(streamed - 127.5 * (whole.numpy() + 1)).max() < 0.51


def test_a_tiny_model_runs_from_a_picture_to_a_video_and_heeds_its_prompt(tiny, tmp_path):
    record_rollouts(make_env("physics:walk"), "play", "walks", 1, 6)
    cv2.imwrite(str(tmp_path / "start.png"), np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8))

    def film(name, **options):
        options = {
            "weights": tiny,
            "base": tiny,
            "size": (32, 16),
            "picture": tmp_path / "start.png",
        } | options
        render_walk("walks", tmp_path / name, **options)
        with av.open(tmp_path / name) as video:
            return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])

    snow = film("snow.mp4", prompt="snow")
    assert snow.shape == (6, 16, 32, 3)
    assert not np.array_equal(snow, film("sand.mp4", prompt="sand"))
    for name, options, cause in (
        ("snow.mp4", {}, "must be a new file"),
        ("a.mp4", {"picture": None}, "starts from 65 frames"),
        ("a.mp4", {"picture": tiny / CHECKPOINT}, "is not a PNG"),
        ("a.mp4", {"size": (30, 16)}, "multiples of 16"),
        ("a.mp4", {"base": tmp_path}, "no vae/"),
        ("a.mp4", {"weights": tmp_path / "start.png"}, "as safetensors"),
        ("a.mp4", {"episode": 3}, "3"),
    ):
        with pytest.raises(WorldsimError, match=cause):
            film(name, **options)
    assert not (tmp_path / "a.mp4").exists()


def test_the_command_takes_the_checkpoint_from_the_hub(tiny, tmp_path):
    record_rollouts(make_env("physics:walk"), "play", "walks", 1, 70)
    with mock_hub("someone/cam", tiny, tmp_path / "cache") as hub:
        options = "--weights", "hf://someone/cam", "--base", tiny, "--size", "32x16"
        result = hub.worldsim("render", "walks", "--output", tmp_path / "walk.mp4", *options)
    assert "Drew 70 frames" in result.stdout, result.stderr
    assert hub.sent == [CHECKPOINT]


def test_it_checks_memory_before_it_loads_or_downloads_anything(tiny, monkeypatch):
    monkeypatch.setattr(released, "best_device", lambda: torch.device("cpu"))
    monkeypatch.setattr(released, "free_memory", lambda device: 4e9)
    monkeypatch.setattr(released.Repository, "named", lambda *_: pytest.fail("It went to the Hub."))
    Released(local(tiny))
    for preset in (PRESET, local(tiny)._replace(size=PRESET.size)):
        with pytest.raises(WorldsimError, match=r"needs about [\d.]+ GB of memory, and 4 GB is free"):
            Released(preset)
