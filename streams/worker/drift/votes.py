"""Telling a segment whose ordinary play has moved from one that has an outbreak of cheats.

Each recent player of a segment has one vote on each head, cast by a session's first look. Where
nothing has moved, a tenth of them score above the head's upper decile; with one cheat in five
players, three tenths do. A segment has moved when over half do, and chance cannot explain that.
"""

import math
import zlib
from collections.abc import Iterable
from enum import IntEnum

import msgspec

from streams.messages import split_label
from streams.state import records

VOTERS = 32
"""Recent players that a partition remembers for each segment and head."""
MOST_SEGMENTS = 128
NO_SEGMENT = ""
UNNAMED = 1 << 20
"""Marks the vote of a session with no player. Any number of those may be one person's."""
_LEAST_NAMED = 6
"""Where this many players have voted, sessions with no player do not count."""
_OUTBREAK = 0.3
_SIGMAS = 3.7
"""With this margin for chance, it takes at least six players to show a move."""
_FLOOD_SHARE, _FLOOD_PLAYERS = 0.01, 3
_ORDINARY_SHARE, _ORDINARY_PLAYERS = 0.45, 16
_MOST_BYTES = 400_000


class Vote(IntEnum):
    ORDINARY = 0
    HIGH = 1
    FLAGGED = 2


class Tally(msgspec.Struct, array_like=True):
    """One head in one segment. `muted_at` is the partition time at which it went to shadow."""

    sessions: int = 0
    alerts: int = 0
    shadowed: int = 0
    muted_at: int | None = None
    votes: dict[int, Vote] = {}
    since: int = 0
    """The offset at which it began to count. It has counted every session polled since."""

    def cast(self, voter: int, vote: Vote) -> None:
        """Sessions with no player cannot crowd out every player."""
        self.votes.pop(voter, None)
        self.votes[voter] = vote
        if len(self.votes) > VOTERS:
            leaving = next(iter(self.votes))
            if leaving < UNNAMED <= max(self.votes):
                unnamed = [each for each in self.votes if each & UNNAMED]
                leaving = leaving if len(self.votes) - len(unnamed) > VOTERS // 2 else unnamed[0]
            del self.votes[leaving]

    def flag(self, voter: int) -> bool:
        """Count an alert as its player's vote, and say whether that changes the poll.

        A player who has left the poll returns only by drawing an alert, so in a busy segment a few
        cheats could fill it. At most `_FLOOD_PLAYERS` therefore return, unless the share of
        sessions with an alert is over `_OUTBREAK`.
        """
        if (vote := self.votes.get(voter)) is not None:
            self.votes[voter] = Vote.FLAGGED
            return vote is not Vote.FLAGGED
        flagged = sum(each is Vote.FLAGGED for each in self.votes.values())
        if flagged >= _FLOOD_PLAYERS and self.alerts + self.shadowed <= _OUTBREAK * self.sessions:
            return False
        self.cast(voter, Vote.FLAGGED)
        return True


class Segments(msgspec.Struct, array_like=True):
    """A partition's tallies since `reference` took force, the segment seen last at the end."""

    reference: int = 0
    tallies: dict[str, dict[str, Tally]] = {}

    def touch(self, segment: str) -> dict[str, Tally]:
        self.tallies[segment] = found = self.tallies.pop(segment, {})
        if len(self.tallies) > MOST_SEGMENTS:
            self._evict()
        return found

    def count(self, segment: str, label: str) -> None:
        """Count an alert, by its label."""
        shadow, pattern = split_label(label)
        tally = self.touch(segment).setdefault(label if shadow == "trial" else pattern, Tally())
        tally.alerts += shadow is None
        tally.shadowed += shadow is not None

    def encode(self) -> bytes:
        while len(value := records.encode(self)) > _MOST_BYTES:
            self._evict()
        return value

    def _evict(self) -> None:
        """Drop the smallest of the older half, so that made-up names displace only each other."""
        older = list(self.tallies)[: (len(self.tallies) + 1) // 2]
        sizes = {name: sum(each.sessions for each in self.tallies[name].values()) for name in older}
        del self.tallies[min(older, key=sizes.__getitem__)]


class Poll(msgspec.Struct, frozen=True):
    """The votes on one head in one segment, over any number of partitions."""

    players: int
    high: int
    flagged: int

    @classmethod
    def of(cls, tallies: Iterable[Tally]) -> "Poll":
        votes: dict[int, Vote] = {}
        for tally in tallies:
            votes |= tally.votes
        named = [vote for voter, vote in votes.items() if not voter & UNNAMED]
        cast = named if len(named) >= _LEAST_NAMED else list(votes.values())
        return cls(len(cast), len(cast) - cast.count(Vote.ORDINARY), cast.count(Vote.FLAGGED))

    @property
    def moved(self) -> bool:
        chance = _SIGMAS * math.sqrt(self.players * _OUTBREAK * (1 - _OUTBREAK))
        return self.high > max(self.players / 2, _OUTBREAK * self.players + chance)

    @property
    def ordinary(self) -> bool:
        """This is stricter than not having moved, so that the verdict does not flap."""
        return self.players >= _ORDINARY_PLAYERS and self.high <= _ORDINARY_SHARE * self.players

    @property
    def floods(self) -> bool:
        return self.flagged >= max(_FLOOD_PLAYERS, _FLOOD_SHARE * self.players)


def voter_of(name: str) -> int:
    """The hash is too short to name anyone, but it tells a few hundred players apart."""
    return zlib.crc32(name.encode(errors="backslashreplace")) & 0xFFFFF
