"""What the commands of a review share."""

from detector.errors import TapwatchError
from streams.base.text import printable
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import read_catalog
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import load_scorer
from streams.settings import Connection


def open_publisher(connection: Connection | None, lane: Lane) -> Publisher:
    connection = (connection or Connection()).for_lane(lane)
    return Publisher(connection, load_scorer(connection))


def publisher_of(name: str, lane: Lane | None, connection: Connection | None) -> Publisher:
    return open_publisher(connection, lane_of_pattern(name, lane, connection))


def lane_of_pattern(name: str, lane: Lane | None, connection: Connection | None) -> Lane:
    """The lane that has a pattern of this name, by preference one in force."""
    if lane is not None:
        return lane
    catalog = read_catalog(connection or Connection())
    found = {e: p for e in Lane if (p := catalog.pointers.get(records.patterns(e) + name))}
    lanes = [e for e, p in found.items() if p.candidates or p.trial is not None] or list(found)
    if len(lanes) > 1:
        raise TapwatchError(f"{' and '.join(lanes)} both have {name!r}; choose with --lane")
    return lanes[0] if lanes else Lane.TOUCHES


def say(*lines: object) -> None:
    for line in lines:
        print(printable(str(line)))
