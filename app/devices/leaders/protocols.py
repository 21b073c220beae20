"""The packets and registers of Feetech STS servos and of Dynamixel X servos (protocol 2.0)."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

TURN = 4096  # ticks, on both kinds
EVERYONE = 0xFE
SYNC_READ, SYNC_WRITE = 0x82, 0x83


class Register(NamedTuple):
    address: int
    size: int
    sign_bit: int | None = None  # of a sign and magnitude; without one, two's complement


class Protocol(ABC):
    position: Register
    homing_offset: Register
    torque: Register
    drive_mode: Register | None  # where the servo itself can reverse its direction
    reply_overhead: int  # bytes of a reply that are not data
    _span_format: str

    def read_request(self, register: Register, ids: list[int]) -> bytes:
        return self._packet(SYNC_READ, self._span(register) + bytes(ids))

    def clear_request(self, register: Register, ids: list[int]) -> bytes:
        """Writes zero. No servo answers it."""
        zeros = b"".join(bytes([id]) + bytes(register.size) for id in ids)
        return self._packet(SYNC_WRITE, self._span(register) + zeros)

    @abstractmethod
    def replies(self, received: bytes) -> Iterator[tuple[int, bytes]]:
        """The id and data of each whole and sound reply, whatever noise lies between them."""

    @abstractmethod
    def _packet(self, instruction: int, parameters: bytes) -> bytes: ...

    def _span(self, register: Register) -> bytes:
        return struct.pack(self._span_format, register.address, register.size)


class Feetech(Protocol):
    position = Register(56, 2, sign_bit=15)
    homing_offset = Register(31, 2, sign_bit=11)
    torque = Register(40, 1)
    drive_mode = None
    reply_overhead = 6
    _span_format = "BB"
    _HEADER = b"\xff\xff"
    _SENSOR_FAULT = 2  # the other faults, such as low voltage, leave the position true

    def replies(self, received: bytes) -> Iterator[tuple[int, bytes]]:
        at = 0
        while (at := received.find(self._HEADER, at)) >= 0 and at + 6 <= len(received):
            id, length, faults = received[at + 2 : at + 5]
            end = at + 4 + length
            whole = id < EVERYONE and length >= 2 and end <= len(received)
            if whole and sum(received[at + 2 : end]) % 256 == 255:
                if not faults & self._SENSOR_FAULT:
                    yield id, received[at + 5 : end - 1]
                at = end
            else:
                at += 1

    def _packet(self, instruction: int, parameters: bytes) -> bytes:
        body = bytes([EVERYONE, len(parameters) + 2, instruction]) + parameters
        return self._HEADER + body + bytes([~sum(body) % 256])


class Dynamixel(Protocol):
    position = Register(132, 4)
    homing_offset = Register(20, 4)
    torque = Register(64, 1)
    drive_mode = Register(10, 1)
    reply_overhead = 11
    _span_format = "<HH"
    _HEADER = b"\xff\xff\xfd\x00"
    _LIKE_HEADER, _STUFFED = b"\xff\xff\xfd", b"\xff\xff\xfd\xfd"
    _STATUS = 0x55
    _ALERT = 0x80  # a hardware fault, which leaves the position true

    def replies(self, received: bytes) -> Iterator[tuple[int, bytes]]:
        at = 0
        while (at := received.find(self._HEADER, at)) >= 0 and at + 11 <= len(received):
            id, length, instruction, error = struct.unpack_from("<BHBB", received, at + 4)
            end = at + 7 + length
            whole = length >= 4 and end <= len(received)
            sound = whole and _crc(received[at : end - 2]) == received[end - 2 : end]
            if sound and instruction == self._STATUS and not error & ~self._ALERT:
                yield id, received[at + 9 : end - 2].replace(self._STUFFED, self._LIKE_HEADER)
            at += 1

    def _packet(self, instruction: int, parameters: bytes) -> bytes:
        # No stuffing: our addresses, sizes and ids never hold 0xFF.
        body = self._HEADER + struct.pack("<BHB", EVERYONE, len(parameters) + 3, instruction) + parameters
        return body + _crc(body)


def decode(register: Register, data: bytes) -> int:
    if register.sign_bit is None:
        return int.from_bytes(data, "little", signed=True)
    negative, magnitude = divmod(int.from_bytes(data, "little"), 1 << register.sign_bit)
    return -magnitude if negative & 1 else magnitude


def _crc_of_byte(byte: int) -> int:
    crc = byte << 8
    for _ in range(8):
        crc = (crc << 1 ^ (0x8005 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def _crc(data: bytes) -> bytes:
    crc = 0
    for byte in data:
        crc = (crc << 8 & 0xFFFF) ^ _CRC_TABLE[crc >> 8 ^ byte]
    return crc.to_bytes(2, "little")
