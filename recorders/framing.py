"""Choosing cameras, cropping, resizing and lowering the rate: the same for import, training and export."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError
from typer import Option

from worldsim.recorders.console import joined
from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import Record
from worldsim.recorders.spec import Camera, Cut, Frame, Spec, Vector, with_bounds

Box: TypeAlias = tuple[int, int, int, int]  # x, y, width, height

CamerasOption: TypeAlias = Annotated[
    list[str] | None,
    Option("--cameras", metavar="A,B", help="The cameras to keep, in order. NEW=OLD also renames one."),
]
CropOption: TypeAlias = Annotated[
    list[str] | None,
    Option("--crop", metavar="X,Y,W,H", help="A box in pixels, or 'square'. CAMERA=... crops one camera."),
]
SizeOption: TypeAlias = Annotated[
    str | None,
    Option("--size", metavar="SIZE", help="The short side in pixels, WIDTHxHEIGHT, or 'original'."),
]
RateOption: TypeAlias = Annotated[
    float | None, Option("--rate", metavar="HZ", help="Lower the rate to this many steps a second.")
]


class View(NamedTuple):
    """One camera of a reframed spec, and the part of an old camera that it shows."""

    old: Camera
    box: Box
    new: Camera

    @classmethod
    def of(cls, old: Camera, box: Box, name: str, height: int, width: int) -> Self:
        """The new camera remembers its cut of the robot's own picture, through any number of framings."""
        cut = old.cut
        if (name, height, width, box) != (old.name, old.height, old.width, _whole(old)):
            cut = _cut(old)
            across, down = cut.box[2] / old.width, cut.box[3] / old.height
            x, y, w, h = _scaled(box, across, down)
            cut = cut.model_copy(update={"box": (cut.box[0] + x, cut.box[1] + y, w, h)})
        lens = old.lens and old.lens.cropped(
            *(np.array(box) / [old.width, old.height, old.width, old.height])
        )
        try:
            return cls(old, box, Camera(name=name, height=height, width=width, cut=cut, lens=lens))
        except ValidationError as error:
            raise WorldsimError(f"Cannot make camera {name!r} {width}×{height}: {one_line(error)}.") from None

    @classmethod
    def filling(cls, old: Camera, height: int, width: int) -> Self:
        """The middle of the old picture, unstretched."""
        return cls.of(old, _centred(old, width / height), old.name, height, width)

    def show(self, frame: Frame) -> Frame:
        x, y, width, height = self.box
        frame = frame[y : y + height, x : x + width]
        if frame.shape == self.new.shape:
            return frame
        import cv2

        resized = cv2.resize(frame, (self.new.width, self.new.height), interpolation=cv2.INTER_AREA)
        return np.asarray(resized, np.uint8)


@dataclass(frozen=True)
class Reframer:
    """Turns episodes of one spec into episodes of another."""

    old: Spec
    views: tuple[View, ...]
    rate: float

    def __post_init__(self) -> None:
        if self.rate > self.old.rate * 1.002:  # 29.97 Hz may pass as 30
            raise WorldsimError(f"Cannot raise the rate from {self.old.rate:g} Hz to {self.rate:g} Hz.")

    @property
    def spec(self) -> Spec:
        changes = {"cameras": [view.new for view in self.views], "rate": self.rate}
        if self.old.is_posed and (longer := math.ceil(self.old.rate / self.rate - 0.01)) > 1:
            spans = longer * np.array([(d.low, d.high) for d in self.old.action])
            changes["action"] = with_bounds(self.old.action, *spans.T)
        return Spec(**{**self.old.model_dump(), **changes})

    def rows(self, length: int) -> NDArray[np.int64]:
        """The rows that remain of an episode: the nearest to each new step, each with its own action."""
        stride = max(self.old.rate / self.rate, 1.0)
        rows = np.floor(np.arange(0, length / stride + 1) * stride + 0.5).astype(np.int64)
        return rows[rows < length]

    def actions(self, states: Vector, actions: Vector) -> Vector:
        """Of the rows that remain. A twist is for one step, so over a longer step it is derived anew."""
        rows = self.rows(len(actions))
        if not self.old.is_posed or len(rows) == len(actions):
            return actions[rows]
        from worldsim.recorders.poses import twists_along  # it loads SciPy

        return twists_along(states[rows]).astype(np.float32)

    def frames(self, read: Callable[[str], Iterable[Frame]], length: int, camera: str) -> Iterator[Frame]:
        """A new camera's frames. `read` gives an old camera's, as `Episode.frames` does."""
        view = next(view for view in self.views if view.new.name == camera)
        wanted = set(self.rows(length).tolist())
        return (view.show(frame) for row, frame in enumerate(read(view.old.name)) if row in wanted)


class Framing(Record):
    """What --cameras, --crop, --size and --rate ask for."""

    cameras: dict[str, str] = Field(default_factory=dict)  # new name → old name; empty keeps all
    crops: dict[str, Box | Literal["square"]] = Field(default_factory=dict)  # "": every other camera
    size: int | tuple[int, int] | Literal["original"] | None = None  # short side, or width and height
    rate: float | None = None

    @classmethod
    def parse(
        cls,
        cameras: str | Sequence[str] | None = None,
        crop: Sequence[str] | None = None,
        size: str | None = None,
        rate: float | None = None,
    ) -> Self:
        """From the options as they are typed."""
        if rate is not None and not 0 < rate <= 1000:
            raise WorldsimError(f"--rate must be above 0 and at most 1000, not {rate:g}.")
        cameras = joined(cameras)
        pairs = [[name.strip() for name in item.split("=")] for item in (cameras or "").split(",")]
        pairs = [pair for pair in pairs if any(pair)]
        names = {pair[0]: pair[-1] for pair in pairs}
        if cameras is not None and (not pairs or len(names) < len(pairs) or max(map(len, pairs)) > 2):
            raise WorldsimError(f"--cameras takes distinct names, such as top,wrist, not {cameras!r}.")
        return cls(cameras=names, crops=dict(map(_parse_crop, crop or ())), size=_parse_size(size), rate=rate)

    def reframer(self, spec: Spec, short_side: int | None = None) -> Reframer:
        """Apply it to a spec. Where no size was asked for, larger pictures are reduced to `short_side`."""
        names = self.cameras or {name: name for name in spec.camera_names}
        if unknown := sorted(self.crops.keys() - {"", *names, *names.values()}):
            raise WorldsimError(f"--crop names camera {unknown[0]!r}, but there are {', '.join(names)}.")
        views = []
        for name, old_name in names.items():
            old = _find(spec, old_name, name)
            crop = self.crops.get(name) or self.crops.get(old_name) or self.crops.get("") or _whole(old)
            box = _centred(old, 1.0) if crop == "square" else crop
            if box[0] + box[2] > old.width or box[1] + box[3] > old.height:
                raise WorldsimError(f"--crop {','.join(map(str, box))} reaches outside camera {old}.")
            width, height = box[2:]
            size = self.size or min(short_side or width, width, height)
            if isinstance(size, int):
                width, height = (round(side * size / min(box[2:])) for side in box[2:])
            elif size != "original":
                width, height = size
            views.append(View.of(old, box, name, height, width))
        return Reframer(spec, tuple(views), self.rate or spec.rate)

    def matcher(self, spec: Spec, world: Spec) -> Reframer:
        """Bring `spec` to a world's cameras, crop, size and rate. Only the camera names here count."""
        views = []
        for target in world.cameras:
            only = spec.camera_names if len(spec.cameras) == len(world.cameras) == 1 else ()
            name = target.name
            old = _find(spec, self.cameras.get(name, name), name, _cut(target).camera, *only)
            views.append(View.of(old, _matching_box(old, target), name, target.height, target.width))
        return Reframer(spec, tuple(views), world.rate)


def robot_settings(spec: Spec) -> list[str]:
    """What a real robot must do to its cameras for its pictures to match `spec`."""
    lines = []
    for camera in spec.cameras:
        cut = _cut(camera)
        steps = [f"take camera {cut.camera} at {cut.width}×{cut.height}"]
        if cut.box != (0, 0, cut.width, cut.height):
            steps.append("crop x={}, y={}, width={}, height={}".format(*cut.box))
        if cut.box[2:] != (camera.width, camera.height):
            steps.append(f"resize to {camera.width}×{camera.height} (OpenCV's INTER_AREA)")
        lines.append(f"{camera.name}: {'; '.join(steps)}")
    return [*lines, f"rate: {spec.rate:g} Hz"]


def _find(spec: Spec, *names: str) -> Camera:
    for name in names:
        for camera in spec.cameras:
            if camera.name == name:
                return camera
    raise WorldsimError(f"There is no camera {names[0]!r}, only {', '.join(spec.camera_names)}.")


def _whole(camera: Camera) -> Box:
    return 0, 0, camera.width, camera.height


def _cut(camera: Camera) -> Cut:
    return camera.cut or Cut(camera=camera.name, height=camera.height, width=camera.width, box=_whole(camera))


def _scaled(box: Box, across: float, down: float) -> Box:
    x, y = round(box[0] * across), round(box[1] * down)
    right, bottom = round((box[0] + box[2]) * across), round((box[1] + box[3]) * down)
    return x, y, max(right - x, 1), max(bottom - y, 1)


def _centred(camera: Camera, aspect: float) -> Box:
    """The largest box in the middle whose width is `aspect` times its height."""
    width = max(min(camera.width, round(camera.height * aspect)), 1)
    height = max(min(camera.height, round(camera.width / aspect)), 1)
    return (camera.width - width) // 2, (camera.height - height) // 2, width, height


def _matching_box(old: Camera, target: Camera) -> Box:
    """The part of `old` that shows what `target` shows."""
    have, want = _cut(old), _cut(target)
    if abs(have.width / have.height / (want.width / want.height) - 1) > 0.02:
        # The world never saw this camera. Its picture stands for the middle of ours, unstretched.
        left, top, width, height = _centred(old, want.width / want.height)
        x, y, w, h = _scaled(want.box, width / want.width, height / want.height)
        return left + x, top + y, w, h
    x, y, w, h = _scaled(want.box, have.width / want.width, have.height / want.height)
    x, y = x - have.box[0], y - have.box[1]
    if min(x, y) < 0 or x + w > have.box[2] or y + h > have.box[3]:
        raise WorldsimError(f"Camera {old} lacks part of what the world sees: {target}.")
    return _scaled((x, y, w, h), old.width / have.box[2], old.height / have.box[3])


def _parse_crop(text: str) -> tuple[str, Box | Literal["square"]]:
    camera, _, box = (part.strip() for part in text.rpartition("="))
    if box.lower() == "square":
        return camera, "square"
    if match := re.fullmatch(r"\s*,\s*".join([r"(\d{1,5})"] * 4), box):
        x, y, width, height = map(int, match.groups())
        if width and height:
            return camera, (x, y, width, height)
    raise WorldsimError(f"--crop takes X,Y,WIDTH,HEIGHT or 'square', such as 80,0,480,480, not {text!r}.")


def _parse_size(text: str | None) -> int | tuple[int, int] | Literal["original"] | None:
    if text is None:
        return None
    if text.strip().lower() == "original":
        return "original"
    if match := re.fullmatch(r"([1-9]\d{0,4})(?:\s*[x×]\s*([1-9]\d{0,4}))?", text.strip().lower()):
        return (int(match[1]), int(match[2])) if match[2] else int(match[1])
    raise WorldsimError(f"--size takes a short side such as 128, WIDTHxHEIGHT or 'original', not {text!r}.")
