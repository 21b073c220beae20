"""The released WorldCam model: finding its files, checking that it fits, and loading its parts."""

import gc
import math
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.extras import missing_extra
from worldsim.recorders.home import typed_path
from worldsim.recorders.hub import Repository, is_hub_name
from worldsim.sim.accelerator import best_device, free_memory, has_bf16
from worldsim.sim.worldcam.design import DitDesign, WindowDesign
from worldsim.sim.worldcam.dit import Dit

CHECKPOINT = "finetuned_dit.safetensors"
PARTS = "vae", "text_encoder", "tokenizer"  # of the base model
HEAD, WORDS = 128, 512
PUBLISHED_TEXT_ENCODER = 5.7e9  # weights. It is the largest part, and is checked for before any download.
VAE_STRIDE, VAE_VALUES = 8, 4600  # pixels a side in a latent, and a rough count of values held for each pixel


class Preset(NamedTuple):
    weights: str
    base: str
    window: WindowDesign
    first_retrieval: int  # the stage
    prefix: str  # of every prompt
    size: tuple[int, int]  # width and height


PRESETS = {
    "worldcam": Preset(
        "hf://worldcam/worldcam",
        "hf://Wan-AI/Wan2.1-T2V-1.3B-Diffusers",
        WindowDesign(
            clean=8,
            noisy=8,
            retrieved=4,
            nearest=50,
            sink=False,
            substeps=8,
            shift=5,
            guidance=4,
            capacity=512,
        ),
        first_retrieval=30,
        prefix="<A first-person shooter CS game> ",
        size=(832, 480),
    )
}


class Released:
    """Nothing is loaded until it is asked for, and the text encoder is freed before the rest is needed."""

    def __init__(self, preset: Preset) -> None:
        if not all(map(find_spec, ("diffusers", "transformers"))):
            raise missing_extra("The released model", "worldcam")
        self.device = best_device()
        self.dtype = torch.bfloat16 if has_bf16(self.device) else torch.float32
        if is_hub_name(preset.base):
            self._require_memory(PUBLISHED_TEXT_ENCODER * self.dtype.itemsize)
        weights = _fetched(preset.weights, [CHECKPOINT])
        self._checkpoint = weights / CHECKPOINT if weights.is_dir() else weights
        self.design = _design(self._checkpoint)
        self._base = _fetched(preset.base, [f"{part}/" for part in PARTS])
        if missing := [part for part in PARTS if not (self._base / part).is_dir()]:
            raise WorldsimError(
                f"{preset.base} is not a Wan model in diffusers' layout: it has no {missing[0]}/."
            )
        self._require_memory(self._bytes(preset))

    def words(self, prompts: Sequence[str]) -> Tensor:
        """(prompt, word, channel), with zeros after each prompt's end."""
        from transformers import AutoTokenizer, UMT5EncoderModel

        tokenizer = self._part(AutoTokenizer, "tokenizer")
        encoder = self._part(UMT5EncoderModel, "text_encoder", use_safetensors=True, dtype=self.dtype)
        tidy = [" ".join(prompt.split()) for prompt in prompts]
        tokens = tokenizer(tidy, padding="max_length", max_length=WORDS, truncation=True, return_tensors="pt")
        ids, mask = tokens.input_ids.to(self.device), tokens.attention_mask.to(self.device)
        words: Tensor = encoder.to(self.device)(ids, mask).last_hidden_state * mask[..., None]
        del encoder
        gc.collect()
        if words.shape[-1] != self.design.text:
            raise WorldsimError(
                f"The checkpoint reads words of {self.design.text}, not {words.shape[-1]} channels."
            )
        return words

    def vae(self) -> Any:
        from diffusers import AutoencoderKLWan

        return self._part(AutoencoderKLWan, "vae", use_safetensors=True).to(self.device)

    def dit(self) -> Dit:
        with torch.device("meta"):
            dit = Dit(self.design)
        try:
            dit.load_state_dict(load_file(self._checkpoint), assign=True)
        except RuntimeError as error:
            raise WorldsimError(
                f"{self._checkpoint} is not a WorldCam checkpoint: {one_line(error):.300}"
            ) from error
        return dit.to(self.device, self.dtype)

    def _part(self, kind: Any, name: str, **options: object) -> Any:
        try:
            return kind.from_pretrained(self._base / name, **options)
        except Exception as error:  # each library has its own, for a missing or a damaged file
            raise WorldsimError(f"Cannot read {self._base / name}: {one_line(error):.300}") from error

    def _bytes(self, preset: Preset) -> float:
        def weights(*files: Path) -> int:
            return sum(math.prod(shape) for file in files for shape in _shapes(file).values())

        design, window, pixels = self.design, preset.window, math.prod(preset.size)
        text, vae = (weights(*(self._base / part).glob("*.safetensors")) for part in ("text_encoder", "vae"))
        tokens = (window.clean + window.noisy + window.retrieved) * pixels / (VAE_STRIDE * design.patch) ** 2
        drawing = weights(self._checkpoint) + tokens * (2 * design.hidden + 12 * design.width)
        return max(
            text * self.dtype.itemsize, drawing * self.dtype.itemsize + 4 * (vae + VAE_VALUES * pixels)
        )

    def _require_memory(self, needed: float) -> None:
        on_gpu, free = self.device.type == "cuda", free_memory(self.device)
        if needed > free:
            raise WorldsimError(
                f"The model needs about {needed / 1e9:.3g} GB of {'GPU ' * on_gpu}memory, and "
                f"{free / 1e9:.3g} GB is free. Nothing was loaded."
            )


def _fetched(name: str, prefixes: list[str]) -> Path:
    if not is_hub_name(name):
        if not (path := typed_path(name)).exists():
            raise WorldsimError(f"There is no file or folder at {name!r}.")
        return path
    repository = Repository.named(name, "model")
    sizes = repository.sizes() or {}
    repository.require_room({file: size for file, size in sizes.items() if file.startswith(tuple(prefixes))})
    return repository.fetch_folder([f"{prefix}*" for prefix in prefixes])


def _shapes(path: Path) -> dict[str, list[int]]:
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise WorldsimError(f"Cannot read {path} as safetensors: {one_line(error)}") from error


def _design(checkpoint: Path) -> DitDesign:
    shapes = _shapes(checkpoint)
    try:
        width, channels, _, patch, _ = shapes["patch_embedding.weight"]
        ray_hidden, ray_values = shapes["blocks.0.plucker_embedder.mlp.0.weight"]
        return DitDesign(
            width=width,
            heads=max(width // HEAD, 1),
            blocks=len({name.split(".")[1] for name in shapes if name.startswith("blocks.")}),
            hidden=shapes["blocks.0.ffn.0.weight"][0],
            patch=patch,
            inputs=channels,
            outputs=channels,
            frames=ray_values // 6,
            ray_hidden=ray_hidden,
            text=shapes["text_embedding.0.weight"][1],
            frequencies=shapes["time_embedding.0.weight"][1],
        )
    except (LookupError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else one_line(error)
        raise WorldsimError(f"{checkpoint} is not a WorldCam checkpoint: {cause}.") from error
