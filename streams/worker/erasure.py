"""Carrying out the orders to forget a player."""

from collections.abc import Sequence

from streams.patterns.records import Erasure, player_hash
from streams.state import records
from streams.state.records import Forgotten
from streams.worker.partition import Partition


def erase(partition: Partition, erasures: Sequence[Erasure]) -> bool:
    """Delete the sessions of newly forgotten players, once all that they sent has been read.

    If it returns True, a snapshot must follow, because a replay could not repeat the deletion.
    """
    if not erasures or (last := erasures[-1]).number <= partition.erased:
        return False
    if not partition.live or (partition.lag and partition.clock.now < 1000 * last.time):
        return False
    players = {each.player for each in erasures if each.number > partition.erased}

    def forgotten(player: str | int | None) -> bool:
        return player is not None and player_hash(str(player)) in players

    partition.table.forget(lambda session: forgotten(session.player))
    for held in [each for each in partition.drift.held.values() if forgotten(each.alert.player)]:
        partition.drift.unhold(held)
    partition.erased = last.number
    partition.writes.save(records.FORGOTTEN, Forgotten(last.number))
    return True
