"""One cheat draws one alert, under its best name."""

import numpy as np
import pytest

from detector.core.scores import Rank, Scores

HEADS = {"anomaly": Rank.ANOMALY, "macro": Rank.SHIPPED, "bot": Rank.OWN, "aim": Rank.OWN}


def alerts(*looks):
    """Each look gives some heads' scores, or a score and that of recent play. All pass at 8."""
    pairs = np.array([[np.broadcast_to(look.get(name, 0), 2) for name in HEADS] for look in looks])
    limits, plain = np.full(len(HEADS), 8.0), np.zeros(len(looks), bool)
    scores = Scores(
        tuple(HEADS), tuple(HEADS.values()), limits, pairs[..., 0], pairs[..., 1], plain
    )
    alerted = []
    for row, matches in scores.matches():
        if (column := scores.new_alert(row, matches, alerted)) is not None:
            alerted.append(scores.patterns[column])
    return alerted


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ([{"anomaly": 30, "macro": 20, "bot": 9}] * 3, ["bot"]),
        ([{"anomaly": 30, "macro": 9}] * 3, ["macro"]),
        ([{"bot": 9, "aim": 12}, {"bot": 14, "aim": 9}], ["aim"]),
        ([{"anomaly": 9}, {"anomaly": 9, "macro": 20}], ["anomaly"]),
        ([{"anomaly": 9}, {"anomaly": 9, "bot": 9}, {"bot": 9, "aim": 20}], ["anomaly", "bot"]),
        ([{"bot": 9}, {"bot": 6, "macro": 20}], ["bot"]),
        ([{"bot": 9}, {"bot": (9, 0), "macro": 20}], ["bot", "macro"]),
        ([{"bot": 9}, {"aim": (9, 0)}, {"anomaly": 20}], ["bot"]),
    ],
    ids=[
        "the game's own pattern comes first",
        "anomaly comes last",
        "the higher score wins within a rank",
        "one generic name does not follow another",
        "the game's own pattern names what was flagged",
        "a cheat that still shows draws no second name",
        "another cheat after the first has stopped",
        "the old cheat's traces are no new cheat",
    ],
)
def test_alerts(looks, expected):
    assert alerts(*looks) == expected
