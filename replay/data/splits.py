"""Which players training may see."""

from collections.abc import Iterable

from detector.points import player_key

TRAIN_SHARE, TUNE_SHARE = 0.45, 0.15


def split_players(players: Iterable[str], share: float = TRAIN_SHARE) -> tuple[set[str], set[str]]:
    """Return one set's players to train on, and those to tune on. The rest are for tests alone."""
    ranked = sorted(set(players), key=player_key)
    train = max(int(share * len(ranked)), 1)
    return set(ranked[:train]), set(ranked[train : train + int(TUNE_SHARE * len(ranked))])
