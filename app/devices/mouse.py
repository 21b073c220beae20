"""The mouse. It only ever drags, because Wayland lets no program hold or move the pointer."""

from worldsim.app.devices.device import Device, Reading


class Mouse(Device):
    """The window tells it where it is held, in pixels of the first camera's picture."""

    name = "mouse"

    def __init__(self) -> None:
        self.held: tuple[float, float] | None = None
        self._unread: tuple[float, float] | None = None  # a click shorter than a reading still counts
        self._drag = 0.0, 0.0

    def hold(self, x: float, y: float, picture_width: int) -> None:
        if self.held:
            right, down = (x - self.held[0]) / picture_width, (y - self.held[1]) / picture_width
            self._drag = self._drag[0] + right, self._drag[1] + down
        self.held = self._unread = x, y

    def release(self) -> None:
        self.held = None

    def release_all(self) -> None:
        self.held, self._unread, self._drag = None, None, (0.0, 0.0)

    def read(self) -> Reading:
        reading = Reading(pointer=self._unread or self.held, drag=self._drag)
        self._unread, self._drag = None, (0.0, 0.0)
        return reading
