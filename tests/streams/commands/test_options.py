import pytest

from detector.errors import TapwatchError
from streams.commands import options
from streams.commands.options import parse_moment

NOON = 1_798_804_800  # 2027-01-01T12:00Z


@pytest.mark.parametrize(
    ("text", "hours_ago"),
    [
        *[(text, 168) for text in ("7d", "7D", " 7 days ", "1w")],
        *[(text, 1.5) for text in ("90m", "90 min", "1.5h", "5400s")],
        *[(text, 12) for text in ("2027-01-01", "2027-01-01 00:00", "2027-01-01T02:00+02:00")],
    ],
)
def test_a_moment_is_a_span_or_a_date(monkeypatch, text, hours_ago):
    monkeypatch.setattr(options.time, "time", lambda: NOON)
    assert parse_moment(text) == 1000 * (NOON - 3600 * hours_ago)


@pytest.mark.parametrize("text", ["", "7", "-7d", "1M", "1 month", "5ms", "01/02/2027"])
def test_an_ambiguous_moment_is_refused(text):
    with pytest.raises(TapwatchError, match="is no time"):
        parse_moment(text)
