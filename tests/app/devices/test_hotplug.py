import sys

import pytest
from toy_worlds import Operator

from worldsim.app.devices import hotplug
from worldsim.app.doctor import hardware

DIAL = """
from pathlib import Path
from worldsim.app.devices.device import Device, Finder, Reading

PORT = Path(__file__).with_name("port")

class Dial(Device):
    name = "dial"
    def read(self):
        return Reading({"x": float(PORT.read_text())})

class Dials(Finder):
    there = False
    def find(self):
        before, self.there = self.there, PORT.exists()
        return [Dial()] if self.there and not before else []

FINDER = Dials
"""


@pytest.fixture
def port(tmp_path, monkeypatch):
    (tmp_path / "dial.py").write_text(DIAL)
    (tmp_path / "absent.py").write_text("import a_library_that_is_not_installed")
    (tmp_path / "port").write_text("0.5")
    monkeypatch.setattr(hotplug, "__path__", [str(tmp_path)])
    yield tmp_path / "port"
    sys.modules.pop(f"{hotplug.__name__}.dial")


def test_a_new_module_is_found_drives_and_is_lost_when_it_cannot_be_read(port):
    operator = Operator()
    with operator.session as session:
        session.inputs.look_for()
        operator.settle(lambda: operator.wait(0.5) or session.inputs.hardware)
        operator.tap("Space")
        operator.wait(0.3)
        assert operator.state[0] > 50
        assert session.handover.device == "dial"
        port.unlink()
        operator.wait(0.1)
        assert session.paused and "dial was disconnected" in session.notice.text


def test_the_doctor_lists_it(port):
    assert list(hardware.plugged_in("dial")) == [("ok", "dial", None)]
