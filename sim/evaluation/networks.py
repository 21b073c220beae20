"""DINOv2 similarity, LPIPS and FID: the measures that need a pretrained network, and the extra."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.extras import missing_extra
from worldsim.recorders.spec import Frame
from worldsim.sim.accelerator import TORCH_BUILDS
from worldsim.sim.evaluation.replay import Film, Measures, Source

DINOV2, DINOV2_SIDE = "facebook/dinov2-small", 224
LPIPS_LEAST_SIDE = 31  # AlexNet's last layers get no pixel of a smaller picture
SOURCES: tuple[Source, ...] = ("world", "frozen")

# From the true pictures and each source's, all uint8 (batch, 3, height, width), to each source's figures.
Comparison: TypeAlias = Callable[[Tensor, list[Tensor]], list[Tensor]]


def require_extra() -> None:
    try:
        for library in ("torchvision", "torchmetrics", "torch_fidelity", "transformers"):
            import_module(library)
    except ModuleNotFoundError:
        raise missing_extra("--perceptual", "perceptual") from None
    except (ImportError, RuntimeError) as error:  # as with PyPI's torchvision beside a CPU build of torch
        raise WorldsimError(
            f"Cannot load {library} beside torch {torch.__version__}: {one_line(error)}. "
            f"Install torch and torchvision from one source: {TORCH_BUILDS}"
        ) from error


def load_dinov2(device: str) -> Comparison:
    from transformers import AutoImageProcessor, AutoModel

    model = AutoModel.from_pretrained(DINOV2, use_safetensors=True).to(device).eval()
    # The whole picture: the usual crop to its middle would hide what happens at the edges.
    size = {"height": DINOV2_SIDE, "width": DINOV2_SIDE}
    prepare = AutoImageProcessor.from_pretrained(DINOV2, size=size, do_center_crop=False)

    def embed(pictures: Tensor) -> Any:
        return model(**prepare(pictures, return_tensors="pt").to(device)).pooler_output

    def compare(truth: Tensor, sources: list[Tensor]) -> list[Tensor]:
        true = embed(truth)
        return [torch.cosine_similarity(true, embed(pictures)) for pictures in sources]

    return compare


def load_lpips(device: str) -> Comparison:
    from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

    metric = LearnedPerceptualImagePatchSimilarity("alex", reduction="none", normalize=True).to(device)

    def compare(truth: Tensor, sources: list[Tensor]) -> list[Tensor]:
        if min(truth.shape[2:]) < LPIPS_LEAST_SIDE:
            return [torch.full([len(truth)], torch.nan) for _ in sources]
        metric.reset()  # it keeps every figure
        return [metric(truth / 255, pictures / 255) for pictures in sources]

    return compare


def load_fid(device: str) -> Callable[[], Any]:
    """A maker of running FIDs, which share one Inception network."""
    from torchmetrics.image.fid import FrechetInceptionDistance

    inception = FrechetInceptionDistance().inception
    inception.num_features = 2048
    return lambda: FrechetInceptionDistance(inception).to(device)


class Networks:
    """They are slow, so they look at the given steps alone. One that cannot be had is named in `notes`."""

    def __init__(self, steps: Sequence[int]) -> None:
        require_extra()
        self.notes: list[str] = []
        self._steps = np.array(steps)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._comparisons: dict[str, Comparison | None] = {
            "dinov2": self._loaded("DINOv2 similarity", load_dinov2),
            "lpips": self._loaded("LPIPS", load_lpips),
        }
        new_fid = self._loaded("FID", load_fid)
        self._fids: dict[tuple[str, Source], Any] | None = defaultdict(new_fid) if new_fid else None

    @torch.no_grad()
    def measure(self, camera: str, film: Film) -> Measures:
        steps = self._steps[self._steps < len(film.truth)]
        truth, *sources = map(self._batch, (film.truth[steps], film.world[steps], film.truth[0 * steps]))
        measures: Measures = {}

        def note(name: str, source: Source, figures: Tensor) -> None:
            measures[name, source] = np.full(len(film.truth) - 1, np.nan)
            measures[name, source][steps - 1] = figures.cpu().numpy()

        if film.back is not None and (dinov2 := self._comparisons["dinov2"]):
            (figures,) = dinov2(self._batch(film.world[-1 - steps]), [self._batch(film.back[steps])])
            note("revisit_dinov2", "world", figures)
        for name, compare in self._comparisons.items():
            for source, figures in zip(SOURCES, compare(truth, sources), strict=True) if compare else ():
                note(name, source, figures)
        if self._fids is not None:
            for source, pictures in zip(SOURCES, sources, strict=True):
                self._fids[camera, source].update(truth, real=True)
                self._fids[camera, source].update(pictures, real=False)
        return measures

    def fid(self, camera: str) -> dict[Source, float]:
        if self._fids is None:
            return {}
        count = int(self._fids[camera, "world"].real_features_num_samples)
        if count < 2:
            self.notes.append(f"FID of camera {camera} was not measured: it needs two pictures or more.")
            return {}
        self.notes.append(
            f"FID of camera {camera} is over {count} pictures. Fewer pictures give a higher FID."
        )
        return {source: max(0.0, float(self._fids[camera, source].compute())) for source in SOURCES}

    def _batch(self, frames: Frame) -> Tensor:
        return torch.from_numpy(frames).permute(0, 3, 1, 2).to(self._device)

    def _loaded(self, title: str, load: Callable[[str], Any]) -> Any:
        try:
            with redirect_stdout(sys.stderr):  # torch announces its downloads on stdout
                return load(self._device)
        except Exception as error:  # each library has its own, for no network and for a damaged file
            cause = f"{one_line(error):.200}"
            self.notes.append(
                f"{title} was not measured: its network could not be downloaded or read ({cause})."
            )
            return None
