from worldsim.app.teleop.handover import Handover
from worldsim.sim.policies import PolicySource


def test_the_window_says_who_drives_and_review_who_drove(open_window):
    user = open_window()
    session, page, review = user.session, user.window.record, user.window.review
    assert not page.buttons["clutch"].isVisible() and page.status_bar.status.driver is None
    session.handover = Handover(PolicySource.of("<b>mine=sample_policies:Striding"))
    user.window.tick()
    user.click(page.buttons["clutch"])
    user.record(steps=3)
    assert page.status_bar.status.driver[0] == "Policy drives"
    user.press("S")
    user.until(lambda: user.session.player.run.actions[-1][1] > 52)
    assert (page.status_bar.status.driver[0], page.buttons["clutch"].text()) == (
        "You drive",
        "Let the policy drive",
    )
    user.release("S")
    user.tap("Enter")
    user.window.go("Review")
    user.until(lambda: review.review.tracks)
    assert review._position.text().startswith("policy <b>mine")
    user.tap("End")
    assert review._position.text().startswith("keyboard")
