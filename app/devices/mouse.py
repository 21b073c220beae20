"""The mouse. It only ever drags, because Wayland lets no program hold or move the pointer."""

from worldsim.app.devices.device import Device, Reading


class Mouse(Device):
    """The window tells it where it is held, in pixels of the first camera's picture."""

    name = "mouse"

    def __init__(self) -> None:
        self._held: tuple[float, float] | None = None
        self._unread: tuple[float, float] | None = None  # a click shorter than a reading still counts
        self._drag = 0.0, 0.0

    def hold(self, x: float, y: float, picture_width: int) -> None:
        if self._held:
            right, down = (x - self._held[0]) / picture_width, (y - self._held[1]) / picture_width
            self._drag = self._drag[0] + right, self._drag[1] + down
        self._held = self._unread = x, y

    def release(self) -> None:
        self._held = None

    def release_all(self) -> None:
        self._held, self._unread, self._drag = None, None, (0.0, 0.0)

    def read(self) -> Reading:
        reading = Reading(pointer=self._unread or self._held, drag=self._drag)
        self._unread, self._drag = None, (0.0, 0.0)
        return reading
