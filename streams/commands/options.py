"""Kinds of command-line option. None has a `--no-` or an `--empty-` twin."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from cyclopts import Parameter, Token

from detector.errors import TapwatchError

_SPAN = re.compile(r"(\d{1,9}(?:\.\d*)?) *([a-zA-Z]+)")
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def parse_moment(text: str) -> int:
    """Milliseconds since the epoch, from a span before now or from an ISO date or time."""
    if (span := _SPAN.fullmatch(text := text.strip())) and span[2] != "M":  # Minutes, or months?
        for unit, seconds in _SECONDS.items():
            if unit.startswith(span[2].lower()):
                return max(0, int(1000 * (time.time() - float(span[1]) * seconds)))
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise TapwatchError(
            f"{text[:40]!r} is no time: give a span such as 30m, 12h, 7d or 2w, or a date such as"
            " 2027-01-31 or 2027-01-31T18:00, which is UTC unless it says otherwise"
        ) from None
    return int(1000 * moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _moment(_kind: object, tokens: Sequence[Token]) -> int:
    return parse_moment(tokens[0].value)


Flag = Annotated[bool, Parameter(negative=())]
Names = Annotated[list[str] | None, Parameter(negative=())]
Players = Annotated[Names, Parameter(help="Only this player's. Repeat it for several.")]
Sessions = Annotated[Names, Parameter(help="Only this session's. Repeat it for several.")]
Segment = Annotated[str | None, Parameter(help="Only this segment's.")]
Follow = Annotated[Flag, Parameter(help="Then wait for new ones, until Ctrl-C.")]
_Moment = Annotated[int | None, Parameter(converter=_moment)]
Since = Annotated[_Moment, Parameter(help="Only since then: a span such as 12h or 7d, or a date.")]
Until = Annotated[_Moment, Parameter(help="Only before then.")]
