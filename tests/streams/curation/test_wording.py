from detector.core.references import MOST_SESSIONS
from streams.curation.wording import describe_reference


def said(sessions):
    return " ".join(describe_reference({"sessions": sessions, "players": 50, "set_aside": 0}))


def test_a_reference_is_never_told_to_grow_past_what_it_can_keep():
    assert "3,000" not in said(100) + said(MOST_SESSIONS)
    assert "up to 1,000" in said(100)
    assert "up to" not in said(MOST_SESSIONS)
    assert "extrapolate" in said(MOST_SESSIONS)
