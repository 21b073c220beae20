import pytest

from worldsim.recorders import WorldsimError
from worldsim.sim.ranking.real_scores import read_real_scores


def read(tmp_path, content):
    (path := tmp_path / "robot.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_real_scores(path, ["act", "pi, zéro"])


@pytest.mark.parametrize(
    "content",
    [
        'policy,score\nact,0.85\n"pi, zéro",0.5',
        "\ufeffPolicy;Score\r\nACT;0,85\r\npi, zéro;0,5\r\n;\r\n",
        "sep=;\nRobot trials, May\n\nscore (%);notes;policy\n85;;act\n50;slow;pi, ze\u0301ro\n",
        "policy\tsuccess_rate\ract\t17/20\rpi, zéro\t50 %\r",
        ',policy, success\n0, act ,0.85\n1,"pi, zéro",TRUE\n,policy, success\n2,"pi, zéro",no\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_scores(tmp_path, content):
    scores = read(tmp_path, content)
    assert {name: score.value for name, score in scores.policies.items()} == {"act": 0.85, "pi, zéro": 0.5}
    assert scores.of_success == ("success" in content)


@pytest.mark.parametrize(
    "content, cause",
    [
        ("policy,score\nact,0,85\n", "Line 2 .* more cells"),
        ("policy,score\n\nact,n/a\n", "Line 3 .* 'n/a' for act"),
        ("policy,score\nact\n", "Line 2 .* '' for act"),
        ("policy,score\nact,nan\n", "'nan' for act"),
        ("policy,score\nact,1\n,0\n", "Line 3 .* no policy"),
        ("policy,score,Score\nact,1,0\n", "two columns called score"),
        ("act,0.85\n", "needs a header"),
        ("policy,score\nother,1\n", "names none of the policies"),
        ("policy,score\nact,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_unclear_is_refused_by_name(tmp_path, content, cause):
    with pytest.raises(WorldsimError, match=cause):
        read(tmp_path, content)
