"""Exempting a player, and forgetting one."""

import time

from detector.errors import TapwatchError
from streams.messages import MAX_NAME_LENGTH
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.publisher import Publisher
from streams.patterns.records import Erasure, Exemption, player_hash

MOST_DAYS = 3660


def exempt(publisher: Publisher, player: str, days: float, reason: str) -> float:
    """Send a player's alerts, of both lanes, to the shadow topic. Returns when that ends."""
    _check(player)
    if not 0 < days <= MOST_DAYS:
        raise TapwatchError(f"an exemption lasts over 0 and up to {MOST_DAYS:,} days, not {days:g}")
    if not reason.strip():
        raise TapwatchError("give a reason: it is recorded with the exemption")
    key, until = records.EXEMPT + player_hash(player), time.time() + days * 86_400
    with publisher.editing(reason) as edit:
        edit.put(key, Exemption(player=player, until=until, **edit.signed))
        edit.note(f"exempted for {days:g} days", subject(player))
    return until


def end_exemption(publisher: Publisher, player: str, reason: str) -> None:
    with publisher.editing(reason) as edit:
        if exemption_of(edit.catalog, player) is None:
            raise TapwatchError(f"{player!r} is not exempt")
        edit.put(records.EXEMPT + player_hash(player), None)
        edit.note("ended the exemption", subject(player))


def exemptions(catalog: Catalog) -> list[Exemption]:
    """Those in force, the first to end first."""
    current = (each for each in catalog.exemptions.values() if each.until > time.time())
    return sorted(current, key=lambda each: each.until)


def exemption_of(catalog: Catalog, player: str) -> Exemption | None:
    return next((each for each in exemptions(catalog) if each.player == player), None)


def forget_state(publisher: Publisher, player: str, reason: str) -> None:
    """Order every worker to delete the player's sessions, in both lanes, and end any exemption."""
    _check(player)
    with publisher.editing(reason) as edit:
        number, owner = records.last_number(edit.catalog.erasures) + 1, player_hash(player)
        edit.put(f"{records.FORGET}{number}", Erasure(number=number, player=owner, **edit.signed))
        if records.EXEMPT + owner in edit.catalog.exemptions:
            edit.put(records.EXEMPT + owner, None)
        edit.note("forgot", subject(player))


def subject(player: str) -> str:
    """How the log names a player. It outlives them being forgotten, so it holds only a hash."""
    return f"player/{player_hash(player)[:12]}"


def _check(player: str) -> None:
    if not 0 < len(player) <= MAX_NAME_LENGTH:
        raise TapwatchError(f"a player's name has 1 to {MAX_NAME_LENGTH} characters")
