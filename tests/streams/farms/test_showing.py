import json
from contextlib import nullcontext

import pytest

from detector.errors import TapwatchError
from streams.commands import farms as command
from streams.farms.figure import draw_passages
from streams.history.queries import History

HOSTILE = "<b>\x1b[2J"


@pytest.fixture
def farmed(quick_game, monkeypatch):
    game, recording = quick_game, quick_game.person()
    game.play(HOSTILE, recording, 0, player="ann", device="phone")
    for n in range(1, 8):
        game.play(
            f"s{n}", game.copy(recording), n, player=None if n == 7 else f"bot-{n}", device="pc"
        )
    monkeypatch.setattr(command, "open_history", lambda _: nullcontext(History(game.database)))
    return game


def test_the_list_shows_size_age_members_and_devices(farmed, capsys):
    command.farms(format="table")
    _, row = capsys.readouterr().out.splitlines()
    assert row.split()[1:4] == ["8", "35", "d"]
    assert "ann (earliest), bot-1, bot-2, bot-3, bot-4 and 3 more  phone, pc" in row


def test_one_farm_is_shown_member_by_member(farmed, capsys):
    command.farms(player="bot-3", format="table")
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert (rows[0], rows[-1], len(rows)) == (["ann", "earliest"], ["s7", "copy"], 8)
    for wrong in ({"player": "nobody"}, {"id": 10**30}):
        with pytest.raises(TapwatchError, match="no farm"):
            command.farms(**wrong)


def test_a_pipe_gets_every_member_as_json(farmed, capsys):
    command.farms()
    output = capsys.readouterr().out
    farm = json.loads(output)
    assert farm["size"] == len(farm["members"]) == 8
    assert farm["members"][0]["sessions"] == [HOSTILE]
    assert "\x1b" not in output


def test_the_drawing_keeps_names_as_text_and_can_leave_out_the_other_player(farmed):
    evidence = farmed.alerts()[0].evidence
    assert "of session &lt;b&gt;" in draw_passages(evidence)
    appeal = draw_passages(evidence, names=False)
    assert "&lt;b" not in appeal
    assert "of session s1" in appeal
    assert appeal.count("<polyline") >= 2 * 2 * 40


@pytest.mark.parametrize("evidence", [{}, {"passages": []}, {"passages": [{"t": "x"}, None]}])
def test_other_evidence_has_no_drawing(evidence):
    assert draw_passages(evidence) is None
