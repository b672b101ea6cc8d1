"""Drawing examples from a data set, and keeping their players out of its scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from detector.points import HUMAN
from replay.playback.spool import Entry


def by_label(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Group the labelled sessions, labels in alphabetical order."""
    groups = defaultdict(list)
    for entry in entries:
        if entry.label is not None:
            groups[entry.label].append(entry)
    return dict(sorted(groups.items()))


def draw_shots(entries: Sequence[Entry], shots: int, seed: int) -> list[Entry]:
    """Draw half of the human players, and `shots` sessions of each other label.

    A label always keeps a player to be scored on, even if it then gives fewer examples.
    """
    rng = np.random.default_rng(seed)
    drawn: list[Entry] = []
    for label, sessions in by_label(entries).items():
        players = _shuffled_players(sessions, rng)
        if label == HUMAN:
            drawn += [entry for player in players[: (len(players) + 1) // 2] for entry in player]
        else:
            players = players if len(players) > 1 else [[entry] for entry in players[0]]
            drawn += [entry for player in players[:-1] for entry in player][:shots]
    return drawn


def held_out(entries: Sequence[Entry], support: Sequence[Entry]) -> list[Entry]:
    """The sessions that may be scored by what was fitted on `support`: those of other players.

    A cheat that is all one player is a bot, and is split by session instead.
    """
    labels = by_label([*entries, *support])
    bots = {
        label
        for label, sessions in labels.items()
        if label != HUMAN and len({entry.player for entry in sessions}) == 1
    }
    sessions = {(entry.session, entry.size) for entry in support}
    # Without a player column, two files may well both call a session "1".
    players = {entry.player for entry in support if entry.player != entry.session}
    return [
        entry
        for entry in entries
        if (entry.session, entry.size) not in sessions
        and (entry.label in bots or entry.player not in players)
    ]


def _shuffled_players(sessions: Sequence[Entry], rng: np.random.Generator) -> list[list[Entry]]:
    """Each player's sessions. Sorted first, so that the order of a file's rows changes nothing."""
    ordered = sorted(sessions, key=lambda entry: entry.session)
    players = defaultdict(list)
    for index in rng.permutation(len(ordered)):
        players[ordered[index].player].append(ordered[index])
    names = sorted(players)
    return [players[names[index]] for index in rng.permutation(len(names))]
