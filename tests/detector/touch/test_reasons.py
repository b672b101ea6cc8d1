from math import log

import pytest

from detector.touch.reasons import WORDINGS


@pytest.mark.parametrize(
    ("name", "values", "said"),
    [
        (
            "mean_duration_in_context",
            (log(15), log(70), log(130)),
            "touches last 5 ms; players: 60 to 120 ms",
        ),
        ("mean_duration_in_context", (log(68), log(70), log(130)), None),
        (
            "spread_interval_in_context",
            (0, 0.2, 1),
            "the time between touches never varies; players: at least 22%",
        ),
        ("spread_interval_in_context", (2, 0.2, 1), None),
        ("mean_loop_motion_in_context", (log(0.4), log(0.7), log(0.9)), None),
    ],
    ids=[
        "outside",
        "barely outside",
        "none at all",
        "unsteady is no sign",
        "a loose likeness is none",
    ],
)
def test_only_what_a_reader_would_call_a_difference_is_said(name, values, said):
    assert WORDINGS[name].say(*values) == said


def test_every_wording_belongs_to_a_dimension_of_the_shipped_model(touch):
    assert set(WORDINGS) <= set(touch.network.dimensions)
