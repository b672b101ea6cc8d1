"""What the commands of a review share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from detector.errors import TapwatchError
from streams.base.text import printable
from streams.curation.editor import CheckError, Editor, Options
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import Catalog, read_catalog
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import OUTDATED, is_outdated, load_scorer
from streams.settings import Connection

PLAINLY = Options()


def open_publisher(connection: Connection | None, lane: Lane, newest: bool = False) -> Publisher:
    """With the model that the workers use, or else with the `newest`."""
    connection = (connection or Connection()).for_lane(lane)
    catalog = Catalog() if newest else read_catalog(connection)
    publisher = Publisher(connection, load_scorer(connection, catalog))
    publisher.catch_up()
    if not newest and is_outdated(connection, publisher.fitter):
        print(f"tapwatch: note: {OUTDATED}", file=sys.stderr)
    return publisher


@contextmanager
def editing(connection: Connection | None, lane: Lane, newest: bool = False) -> Iterator[Editor]:
    """If the check refuses a change, print what it found before the error."""
    with open_publisher(connection, lane, newest) as publisher:
        try:
            yield Editor(publisher)
        except CheckError as error:
            say(*error.outcome.findings)
            raise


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
