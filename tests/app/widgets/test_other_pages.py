import numpy as np
import pytest
from fake_servos import FeetechServos, lerobot_file
from fake_spacemouse import FakeSpaceMouse
from PyQt6.QtCore import QPoint, Qt
from toy_worlds import Gadget, record_path, stroke
from virtual_pad import VirtualPad

from worldsim.app.devices.device import Reading
from worldsim.app.settings import Preferences
from worldsim.app.teleop.bindings import CONTROLS
from worldsim.app.teleop.player import start_world
from worldsim.recorders import Dataset


def test_a_review_by_keyboard_alone(open_window, qtbot):
    record_path("takes", stroke(10, 10, 20))
    record_path("takes", stroke(), save=False)
    user = open_window()
    page = user.window.review
    user.tap("2", modifier="Control")
    user.until(lambda: page.cameras.frames)

    def on_disk(number):
        user.until(lambda: not user.window.reader.busy)
        return Dataset("takes").all_episodes[number]

    assert "until you keep it" in page.banner.text()
    user.tap("K F Delete")
    assert on_disk(1).removed and on_disk(1).success is False
    user.tap("Down S")
    assert on_disk(0).success
    user.tap("T")
    assert on_disk(0).rows == range(10, 25)
    user.tap("Home Right Right I End Left O F2")
    qtbot.keyClicks(page.task, "=sift d")
    user.tap("Return")
    assert (on_disk(0).rows, on_disk(0).task) == (range(12, 24), "=sift d")
    assert np.array_equal(page.cameras.frames[0], on_disk(0).pixels()[-1])
    for _ in range(6):
        user.tap("Z", modifier="Control")
    assert (on_disk(0).rows, on_disk(0).success, on_disk(0).task) == (range(40), None, "Move.")
    assert len(Dataset("takes")) == user.session.shelf.count == 2

    left, right = (QPoint(round(page.scrubber.across(row)), 80) for row in (0, 5.5))
    qtbot.mousePress(page.scrubber, Qt.MouseButton.LeftButton, pos=left)
    qtbot.mouseMove(page.scrubber, right)
    qtbot.mouseRelease(page.scrubber, Qt.MouseButton.LeftButton, pos=right)
    assert on_disk(1).rows == range(5, 20) and len(page.coverage.coverage.starts) == 2
    user.tap("Space")
    user.until(lambda: page.review.row > 6)
    user.tap("Home D")
    user.until(lambda: user.window.page is user.window.record and user.session.player.settled)
    assert np.array_equal(user.session.player.run.shown.observation["pixels"], on_disk(1).pixels()[0])


def test_an_export_can_be_cancelled_and_then_finished(open_window, home):
    record_path("takes", stroke())
    user = open_window()
    user.record()
    page = user.window.export
    user.window.go("Export")
    assert user.session.paused
    user.click(page.start)
    user.until(lambda: page.job)
    user.click(page.cancel)
    user.until(lambda: "Cancelled" in page.banner.text())
    assert not list((home / "exports").glob("*"))
    user.click(page.start)
    user.until(lambda: page.job and not page.job.running)
    assert "lerobot-train" in page.report.toPlainText()
    assert (page.job.finished.path / "meta" / "info.json").is_file()


def test_another_dataset_is_reviewed_and_exported_while_takes_still_go_to_the_first(open_window):
    record_path("takes", stroke())
    record_path("arms", np.zeros((3, 14)), "aloha")
    user = open_window()
    review, export = user.window.review, user.window.export
    user.window.go("Review")
    review.dataset.showPopup()
    review.dataset.hidePopup()
    review.dataset.activated.emit(review.dataset.findText("arms"))
    user.until(lambda: len(review.cameras.frames) == 3)
    user.window.go("Export")
    user.click(export.start)
    user.until(lambda: export.job and not export.job.running)
    assert export.job.finished.path.name.startswith("arms")
    user.window.go("Record")
    for saved in (1, 2):
        user.record()
        user.tap("Space")
        user.window.go("Review")
        user.until(lambda: user.session.shelf.count == saved + 1)  # noqa: B023
        assert review.review.selected.id == Dataset("takes")[saved].id
        user.window.go("Record")


def test_a_folder_that_is_no_world_is_named_and_another_can_be_chosen(open_window, tmp_path):
    user = open_window(str(tmp_path), dataset=None, connect=start_world)
    assert "world.json" in user.window.record.banner.text()
    user.window.go("Worlds")
    assert {"pusht", "physics:pusht"} <= user.window.worlds.cards.keys()
    user.window.worlds.choose("physics:pusht")
    user.until(lambda: user.session.player.settled)
    assert user.window.record.isVisible() and user.session.shelf.name == "physics-pusht-demos"
    user.close()
    assert Preferences().now.world == "physics:pusht"


def test_bindings_and_speeds_change_in_the_window(open_window):
    user = open_window()
    page = user.window.controls
    user.window.go("Controls")
    page.table.setCurrentCell(list(CONTROLS).index("record"), 0)
    user.tap("Return W")
    assert "already used" in page.banner.text()
    user.tap("Return")
    user.tap("5", modifier="Control")  # a shortcut is not bound
    assert user.session.settings.key("record") == "Space"
    user.tap("Return X")
    page.sliders["key_speed"].setValue(20)
    assert user.session.take is None and not user.session.desk.starting
    user.close()
    again = open_window()
    again.tap("X")
    again.until(lambda: again.session.take is not None)
    assert again.session.settings.key_speed == 2 and again.session.settings.key("y+") == "W"


def test_the_button_of_a_new_kind_of_device_can_be_bound(open_window):
    user, pedal = open_window(), Gadget("pedal")
    table = user.window.controls.table
    user.session.inputs.plug(pedal)

    def tread():
        for buttons in ({"pedal:0"}, ()):
            pedal.reading = Reading(buttons=frozenset(buttons))
            user.window.tick()

    user.window.go("Controls")
    tread()
    table.setCurrentCell(list(CONTROLS).index("record"), 3)
    user.tap("Return")
    tread()
    assert table.horizontalHeaderItem(3).text() == "Pedal"
    user.window.go("Record")
    tread()
    user.until(lambda: user.session.take is not None)


def test_a_gamepad_is_found_records_rewinds_and_pauses_the_take_when_pulled(open_window):
    user = open_window()
    session = user.session
    session.inputs.look_for(["gamepad"])
    with VirtualPad() as pad:
        user.until(lambda: session.inputs.hardware)
        pad.tap("a")
        pad.move(leftx=-0.6)
        user.until(lambda: session.take is not None and len(session.take) > 3)
        assert session.steering.target[0] < 50 and session.steering.target[1] == 50
        pad.press("x")
        user.until(lambda: not len(session.take))
        pad.press("x", False)
        user.until(lambda: len(session.take))
    user.until(lambda: session.paused)
    user.tap("Space")
    user.until(lambda: session.shelf.count)
    assert "gamepad" in Dataset("takes")[0].origin.driver


def test_a_leader_arm_connects_from_the_window_and_leads(open_window, tmp_path):
    user = open_window("so101")
    session, panel = user.session, user.window.controls.leaders
    user.window.go("Controls")
    user.until(lambda: panel.model.count())
    with FeetechServos() as servos:
        servos.positions[1] += 128
        panel.port.setEditText(servos.port)
        panel.use_file(lerobot_file(tmp_path / "mine.json"))
        user.click(panel.connect_arm)
        user.until(lambda: session.inputs.arm_names)
        user.window.go("Record")
        user.tap("B")
        user.record()
        user.until(lambda: session.player.run.actions[-1][0] == pytest.approx(11.25, abs=0.1))
    user.until(lambda: session.paused and not session.handover.engaged)
    assert "disconnected" in user.window.record.banner.text()


def test_a_leader_arm_is_calibrated_from_the_window_and_then_connected(open_window, home):
    user = open_window("so101")
    panel = user.window.controls.leaders
    user.window.go("Controls")
    user.until(lambda: panel.model.count())

    def advance(*offsets):
        for offset in offsets:
            servos.positions |= dict.fromkeys(servos.positions, 2048 + offset)
            servos.settle(5)
        user.click(panel.advance)
        user.until(panel.advance.isEnabled)
        if "not answering" in panel.banner.text():  # as it may look on a busy machine
            advance(*offsets)

    with FeetechServos() as servos:
        panel.port.setEditText(servos.port)
        user.click(panel.calibrate)
        user.until(panel.advance.isVisible)
        advance()
        advance(0)
        advance()
        assert "Hardly moved" in panel.banner.text()
        advance(600, 0, -600, 0)
        advance(600)
        assert user.session.inputs.arm_names and panel.calibration.currentData().is_relative_to(home)


def test_a_spacemouse_is_found_and_drives_and_grips(open_window, monkeypatch):
    hid, user = FakeSpaceMouse(monkeypatch), open_window("crane")
    session = user.session
    session.inputs.look_for(["spacemouse"])
    user.until(lambda: session.inputs.hardware)
    hid.hold_buttons(1)
    user.until(lambda: hid.push((350, 0, -350)) or session.steering.target[0] > 0.1)
    _, y, z, yaw, gripper = session.steering.target
    assert y == yaw == 0 and z > 0 > gripper
