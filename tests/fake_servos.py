"""A chain of servos behind a pseudo-terminal. It shares no code with the product's protocols."""

import json
import os
import select
import struct
import threading
import time
import tty

SO_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")


def until(condition, seconds=20):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.002)
    return value


def lerobot_file(path, ids=None, **changes):
    """A calibration as LeRobot writes it. `changes` holds fields by joint."""
    plain = {"drive_mode": 0, "homing_offset": 0, "range_min": 1048, "range_max": 3048}
    ids = ids or {name: id for id, name in enumerate(SO_JOINTS, 1)}
    joints = {name: {"id": id, **plain} for name, id in ids.items()}
    joints.get("wrist_roll", {}).update(range_min=0, range_max=4095)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({name: joints[name] | changes.get(name, {}) for name in joints}, indent=4))
    return path


class Servos:
    """`positions` are as reported. `tamper` turns one request's replies into the pieces that are sent."""

    def __init__(self, ids=range(1, 7)):
        self.positions = dict.fromkeys(ids, 2048)
        self.offsets, self.drive_modes, self.faults = (dict.fromkeys(ids, 0) for _ in range(3))
        self.torque = dict.fromkeys(ids, 1)
        self.tamper = lambda replies: replies
        self.requests, self.written = [], set()
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self._plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            os.close(self._master)
            os.close(self._slave)

    def settle(self, polls=4):
        """Wait until the present positions have been asked for a few times."""
        count = len(self.requests)
        until(lambda: len(self.requests) >= count + polls)

    def _serve(self):
        pending = b""
        while self._plugged:
            if select.select([self._master], [], [], 0.01)[0]:
                pending += os.read(self._master, 4096)
            while len(pending) >= 8 and len(pending) >= (size := self._size(pending)):
                request, pending = pending[:size], pending[size:]
                self._handle(request)
                self.requests.append(request)

    def _handle(self, request):
        if not (parsed := self._parse(request)):
            return
        instruction, address, size, rest = parsed
        if instruction == 0x83:
            self.written.add(address)
            for at in range(0, len(rest), size + 1):
                if address == self.TORQUE and rest[at] in self.torque:
                    self.torque[rest[at]] = rest[at + 1]
        else:
            assert instruction == 0x82
            present = [id for id in rest if id in self.positions]
            for piece in self.tamper([self._reply(id, self._memory(id)[address:][:size]) for id in present]):
                os.write(self._master, piece)


class FeetechServos(Servos):
    TORQUE = 40

    def _size(self, pending):
        return 4 + pending[3] if pending.startswith(b"\xff\xff\xfe") else len(pending)

    def _parse(self, request):
        if request.startswith(b"\xff\xff\xfe") and ~sum(request[2:-1]) & 255 == request[-1]:
            return *request[4:7], request[7:-1]
        return None

    def _memory(self, id):
        memory = bytearray(100)
        for address, value, sign in ((31, self.offsets[id], 1 << 11), (56, self.positions[id], 1 << 15)):
            struct.pack_into("<H", memory, address, abs(value) | sign * (value < 0))
        memory[40] = self.torque[id]
        return memory

    def _reply(self, id, data):
        body = bytes([id, len(data) + 2, self.faults[id], *data])
        return b"\xff\xff" + body + bytes([~sum(body) & 255])


class DynamixelServos(Servos):
    TORQUE = 64

    def _size(self, pending):
        return 7 + pending[5] if pending.startswith(b"\xff\xff\xfd\0") else len(pending)

    def _parse(self, request):
        if request.startswith(b"\xff\xff\xfd\0\xfe") and self._with_crc(request[:-2]) == request:
            return *struct.unpack_from("<BHH", request, 7), request[12:-2]
        return None

    def _memory(self, id):
        memory = bytearray(150)
        struct.pack_into("<i", memory, 20, self.offsets[id])
        struct.pack_into("<i", memory, 132, self.positions[id])
        memory[10], memory[64] = self.drive_modes[id], self.torque[id]
        return memory

    def _reply(self, id, data):
        payload = bytes([0x55, self.faults[id], *data]).replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        return self._with_crc(b"\xff\xff\xfd\0" + struct.pack("<BH", id, len(payload) + 2) + payload)

    @staticmethod
    def _with_crc(body):
        remainder = int.from_bytes(body, "big") << 16
        while remainder.bit_length() > 16:
            remainder ^= 0x18005 << remainder.bit_length() - 17
        return body + struct.pack("<H", remainder)
