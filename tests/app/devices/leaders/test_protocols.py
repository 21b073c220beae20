import pytest
from hypothesis import given
from hypothesis import strategies as st

from worldsim.app.devices.leaders.protocols import Dynamixel, Feetech, decode

# Packets as the makers' own libraries write and accept them.
PACKETS = [
    (Feetech(), [1, 2, 3, 4, 5, 6], "FFFF FE0A82 3802 010203040506 26", "FFFF 010400 E903 0E", 1001),
    (Dynamixel(), [1, 2], "FFFFFD00 FE090082 84000400 0102 CEFA", "FFFFFD00 0108005500 00080000 1C38", 2048),
]


@pytest.mark.parametrize(("protocol", "ids", "request_hex", "reply_hex", "position"), PACKETS)
@given(noise=st.lists(st.sampled_from(b"\xff\xff\xfd\0\1\x55"), max_size=9).map(bytes))
def test_known_packets_amid_noise(protocol, ids, request_hex, reply_hex, position, noise):
    request, reply = bytes.fromhex(request_hex), bytes.fromhex(reply_hex)
    assert protocol.read_request(protocol.position, ids) == request
    [(id, data)] = protocol.replies(request + noise + reply)  # some adapters echo the request
    assert (id, decode(protocol.position, data)) == (1, position)


@pytest.mark.parametrize(("protocol", "reply_hex"), [(packet[0], packet[3]) for packet in PACKETS])
def test_no_flipped_bit_or_cut_gets_through(protocol, reply_hex):
    reply = bytes.fromhex(reply_hex)
    for at in range(len(reply)):
        assert not list(protocol.replies(reply[:at]))
        for bit in range(8):
            assert not list(protocol.replies(reply[:at] + bytes([reply[at] ^ 1 << bit]) + reply[at + 1 :]))


def test_negative_numbers():
    assert decode(Feetech.position, b"\x05\x80") == decode(Feetech.homing_offset, b"\x05\x08") == -5
    assert decode(Dynamixel.position, b"\xfb\xff\xff\xff") == -5
