"""`tapwatch search`."""

import difflib
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from typing import Annotated, Any

from cyclopts import Parameter
from cyclopts.validators import Number

from detector.errors import TapwatchError
from detector.interface import UNJUDGED
from streams.base.clock import now
from streams.base.tables import TablePrinter
from streams.commands.common import lane_of_pattern
from streams.commands.options import Flag, Players, Segment, Since, Until
from streams.commands.output import Format, is_table, print_json
from streams.curation.wording import moment
from streams.history.conditions import Where
from streams.history.queries import History, StoredSession
from streams.history.search import Match, Search
from streams.indexer.access import current_alerts, open_history
from streams.indexer.outbox import Relay
from streams.indexer.search_alerts import RAISED, Raiser
from streams.indexer.stages import load_stages
from streams.lanes import Lane
from streams.messages import join_label
from streams.patterns.catalog import read_catalog
from streams.patterns.fitter import Fitter
from streams.patterns.heads import Heads
from streams.patterns.scorers import load_scorer
from streams.settings import Connection
from streams.worker.memory import tune_memory

_SIMILAR, _STALE_MS = 20, 300_000
_FIELDS = ("session", "player", "lane", "segment", "device", "started", "time", "events", "ended")
_Page = list[tuple[Match, StoredSession]]


def search(
    pattern: str | None = None,
    *,
    like: str | None = None,
    since: Since = None,
    until: Until = None,
    player: Players = None,
    segment: Segment = None,
    lane: Lane | None = None,
    shadow: Flag = False,
    raise_: Annotated[bool, Parameter(name="--raise", negative=())] = False,
    most: Annotated[int | None, Parameter(validator=Number(gte=1))] = None,
    format: Format | None = None,
    connection: Connection | None = None,
) -> None:
    """Find the past sessions that a pattern flags, or that are like a session. The best is first.

    Parameters
    ----------
    pattern
        A live or shadow pattern.
    like
        A session's id, in place of a pattern. A score is then a similarity, of 1 at most.
    lane
        Needed only if both lanes have the name.
    shadow
        Use the pattern's version in shadow, where it has a live one too.
    raise_
        Make alerts of the sessions found. Doing so again makes no second alert.
    most
        How many to find; by default all that a pattern flags, or 20 with --like.
    format
        By default a table on a terminal, and otherwise JSON Lines.
    """
    if (pattern is None) == (like is None):
        raise TapwatchError("give a pattern, or --like and a session")
    if like is not None and (raise_ or shadow):
        raise TapwatchError("being alike is no verdict: --raise and --shadow need a pattern")
    connection = connection or Connection()
    catalog = read_catalog(connection)
    with open_history(connection, catalog) as history:
        example = None if like is None else _example(history, like, lane)
        lane = example.lane if example else lane_of_pattern(pattern or "", lane, connection)
        fitter = Fitter(load_scorer(connection.for_lane(lane), catalog), catalog, lane)
        tune_memory()
        where = Where(lane=lane, since=since, until=until, players=player or None, segment=segment)
        finder = Search(history, fitter.scorer, where)
        if example:
            matches = finder.like(example, fitter.reference()[1], most or _SIMILAR)
        else:
            heads, budget = fitter.heads(), history.budget(lane)
            label = _label(heads, pattern or "", shadow)
            matches = finder.flagged(heads, label, budget)[:most]
        if raise_:  # First, so that a reader who closes the pipe does not cut it short.
            outcomes = _raise(
                Raiser(finder, connection.topics, heads, label, budget), matches, connection
            )
        _show(finder.sessions(matches), format)
        tell(f"Found {len(matches):,} among {history.count(where):,} sessions.")
        if raise_:
            for what, count in ({RAISED: 0} | outcomes).items():
                tell(f"{what}: {count:,}.")
        warn_if_stale(history)


def _raise(raiser: Raiser, matches: list[Match], connection: Connection) -> Counter[str]:
    """An indexer may be behind, so the sessions that have just been cleared are looked up first."""
    with (
        current_alerts(connection) as database,
        closing(Relay(database, connection, load_stages(connection))) as relay,
    ):
        outcomes = sum(map(raiser.raise_page, raiser.search.sessions(matches)), Counter[str]())
        relay.flush()
    return outcomes


def tell(line: str) -> None:
    """Beside the results, so that they can be piped."""
    sys.stdout.flush()
    print(line, file=sys.stderr)


def warn_if_stale(history: History) -> None:
    if (current := history.current_at()) < now() - _STALE_MS:
        state = f"is complete only up to {moment(current / 1000)}" if current else "is incomplete"
        tell(f"The history {state}: `tapwatch indexer` is behind, or is not running.")


def _example(history: History, name: str, lane: Lane | None) -> StoredSession:
    """The latest session of this id that could be judged."""
    found = history.sessions(Where(lane=lane, sessions=[name]))
    if not found:
        raise TapwatchError(f"the history has no session {name!r}; one appears when it has ended")
    if len({each.lane for each in found}) > 1:
        raise TapwatchError(f"both lanes have a session {name!r}; choose with --lane")
    for each in found:
        if each.unjudged in (None, "no_avatar_pattern"):
            return each
    cause = UNJUDGED.get(found[0].unjudged or "", found[0].unjudged)
    raise TapwatchError(f"the session {name!r} cannot be compared: {cause}")


def _label(heads: Heads, pattern: str, shadow: bool) -> str:
    trial = join_label("trial", pattern)
    for label in [trial] if shadow else [pattern, trial]:
        if label in heads.heads:
            return label
    near = difflib.get_close_matches(pattern, heads.heads, n=1)
    hint = f"did you mean {near[0]}?" if near and not shadow else "see `tapwatch patterns list`"
    raise TapwatchError(
        f"no pattern {pattern!r} is {'in shadow' if shadow else 'in force'}; {hint}"
    )


def _show(pages: Iterable[_Page], form: Format | None) -> None:
    printer = TablePrinter(("Last seen", "Session", "Player", "Segment", "Events", "Score"), 4)
    for page in pages:
        if is_table(form):
            printer.print(
                (moment(s.time / 1000), s.session, s.player, s.segment, s.events, f"{m.score:.2f}")
                for m, s in page
            )
        else:
            for each in page:
                print_json(_line(*each))


def _line(match: Match, session: StoredSession) -> dict[str, Any]:
    line = {name: getattr(session, name) for name in _FIELDS} | {"score": match.score}
    return line if match.threshold is None else line | {"threshold": match.threshold}
