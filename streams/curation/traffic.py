"""Past sessions, from the history where there is one, and from the input topic otherwise."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from heapq import nlargest

from detector.core.sketches import points_of
from detector.errors import TapwatchError
from streams.curation.input_tail import Seen, lot, read_sessions
from streams.history.database import chunks
from streams.history.queries import Where
from streams.indexer.access import find_history
from streams.lanes import Lane
from streams.patterns.catalog import Catalog, read_catalog
from streams.settings import Connection

MESSAGES = 2_000_000
MOST_FOUND, _OF_A_PLAYER = 5000, 12
RECENT_MS = 7 * 86_400_000


class Traffic:
    """It never returns a forgotten player's session. `notes` says what it could not read.

    `model` can read only the excerpt of a sketch that another made, so then the input comes first.
    """

    def __init__(self, connection: Connection, catalog: Catalog, model: str | None = None) -> None:
        self._connection, self._catalog, self._model = connection, catalog, model
        self.source = connection.input_topic
        """Where the last draw came from, in words."""
        self.notes: set[str] = set()

    def recent(
        self, most: int, segments: Collection[str] = (), messages: int = MESSAGES, whole: int = 0
    ) -> list[Seen]:
        """Up to `most` sessions. If the history has fewer, the topic's last `messages` add more.

        The history keeps few points, so `whole` sessions come from the topic in any case.
        """
        since, topic = int(1000 * time.time()) - RECENT_MS, self._connection.input_topic
        where = Where(lane=self._connection.lane, since=since, judged=True)
        wheres = [replace(where, segment=segment) for segment in segments] or [where]
        found, foreign = self._stored(wheres, most)
        self.source = f"the history{f' and {topic}' * bool(whole)}" if found else topic
        stored = {each.session: each for each in found}

        def unwanted(session: str, _player: str | None, segment: str | None) -> bool:
            known = session in stored and not whole
            return known or (bool(segments) and segment not in (None, *segments))

        wanted = max(most - len(found), whole) if messages else 0
        read = read_sessions(self._connection, wanted, messages, unwanted) if wanted else []
        read = [
            _fuller(stored.pop(each.session, each), each)
            for each in read
            if not segments or each.segment in segments
        ]
        return self._remembered([*read, *stored.values()], foreign)[:most]

    def find(
        self,
        sessions: Collection[str] = (),
        players: Collection[str] = (),
        messages: int = MESSAGES,
        latest: bool = True,
    ) -> list[Seen]:
        """These sessions and those of these players, as far as they are still kept.

        Only for the `latest` is the input searched for players whom the history has too.
        """
        where, most = Where(lane=self._connection.lane, judged=True), len(sessions) + MOST_FOUND
        wheres = [replace(where, sessions=some) for some in chunks(sessions)]
        wheres += [replace(where, players=some) for some in chunks(players)]
        found, foreign = self._stored(wheres, most)
        stored = {each.session for each in found}
        missing = set(sessions) - stored
        players = set(players) - (set() if latest else {each.account for each in found})

        def unwanted(session: str, player: str | None, _segment: str | None) -> bool:
            return session in stored or (session not in missing and player not in players)

        if messages and (missing or players):
            only = None if players else missing
            found += read_sessions(self._connection, most, messages, unwanted, only)
        return self._remembered(found, foreign)

    def _stored(self, wheres: Sequence[Where], most: int) -> tuple[list[Seen], list[Seen]]:
        """An even draw from the history: the sessions that this model judged, and the others."""
        own, foreign = list[Seen](), list[Seen]()
        try:
            if wheres and (history := find_history(self._connection, self._catalog)):
                with history:
                    rows = {row.id: row for each in wheres for row in history.sample(each, most)}
                    drawn = nlargest(most, rows.values(), key=lambda row: lot(row.session))
                    for row, sketch in zip(drawn, history.sketches(drawn), strict=True):
                        seen = Seen(row.session, row.player, row.segment, row.started, sketch)
                        (own if self._model in (None, row.model) else foreign).append(seen)
        except TapwatchError as error:
            self.notes.add(f"The history was not used: {error}")
        return own, foreign

    def _remembered(self, found: Sequence[Seen], foreign: Iterable[Seen]) -> list[Seen]:
        names = {each.session for each in found}
        both = [*found, *(each for each in foreign if each.session not in names)]
        return [each for each in both if not self._catalog.forgot(each.account, each.time)]


def _fuller(stored: Seen, read: Seen) -> Seen:
    """The topic may hold only the very end of a session, which is less than its excerpt."""
    more = len(points_of(read.play)) >= len(points_of(stored.play))
    return replace(stored, play=read.play) if more else stored


def find_examples(
    connection: Connection, lane: Lane | None, sessions: Collection[str], players: Collection[str]
) -> tuple[Lane, list[Seen]]:
    """The named sessions and each player's latest, with their lane. Raises TapwatchError."""
    catalog, lanes = read_catalog(connection), [lane] if lane else list(Lane)
    sources = {each: Traffic(connection.for_lane(each), catalog) for each in lanes}
    found = {each: seen for each in lanes if (seen := sources[each].find(sessions, players))}
    if len(found) > 1:
        raise TapwatchError(f"{' and '.join(found)} both have such sessions; choose with --lane")
    lane, seen = next(iter(found.items()), (lanes[0], []))
    names, owners = {each.session for each in seen}, {each.player for each in seen}
    missing = [f"session {name!r}" for name in sessions if name not in names]
    missing += [f"player {name!r}" for name in players if name not in owners]
    if missing:
        notes = "".join(f". {note}" for note in sources[lane].notes)
        raise TapwatchError(
            f"neither the history nor the input has the {', '.join(missing)}{notes}"
        )
    chosen = [each for each in seen if each.session in sessions]
    for player in players:
        own = (each for each in seen if each.player == player and each.session not in sessions)
        chosen += nlargest(_OF_A_PLAYER, own, key=lambda each: each.time)
    return lane, chosen
