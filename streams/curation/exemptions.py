"""Exempting a player."""

import time

from msgspec.structs import replace

from detector.errors import TapwatchError
from streams.curation.wording import history
from streams.messages import MAX_NAME_LENGTH
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.edit import Edit
from streams.patterns.publisher import Publisher
from streams.patterns.records import Entry, Exemption, player_hash, subject

MOST_DAYS = 3660


def exempt(
    publisher: Publisher, player: str, days: float, reason: str, expect: str | None = None
) -> float:
    """Send a player's alerts, of both lanes, to the shadow topic. Returns when that ends."""
    check_player(player)
    if not 0 < days <= MOST_DAYS:
        raise TapwatchError(f"an exemption lasts over 0 and up to {MOST_DAYS:,} days, not {days:g}")
    if not reason.strip():
        raise TapwatchError("give a reason: it is recorded with the exemption")
    key, until = records.EXEMPT + player_hash(player), time.time() + days * 86_400

    def plan(edit: Edit) -> None:
        edit.put(key, Exemption(player=player, until=until, **edit.signed))
        edit.note(f"exempted for {days:g} days", subject(player))

    publisher.commit(plan, reason, {key: expect} if expect else None)
    return until


def end_exemption(
    publisher: Publisher, player: str, reason: str, expect: str | None = None
) -> None:
    """Its record stays, as that of one which has run out does."""
    key = records.EXEMPT + player_hash(player)

    def plan(edit: Edit) -> None:
        if (exemption := exemption_of(edit.catalog, player)) is None:
            raise TapwatchError(f"{player!r} is not exempt")
        edit.put(key, replace(exemption, until=edit.time))
        edit.note("ended the exemption", subject(player))

    publisher.commit(plan, reason, {key: expect} if expect else None)


def exemptions(catalog: Catalog, ended: bool = False) -> list[Exemption]:
    """Those in force, or each player's last if it has `ended`, in the order of their ends."""
    now = time.time()
    chosen = (each for each in catalog.exemptions.values() if (each.until <= now) == ended)
    return sorted(chosen, key=lambda each: each.until)


def exemption_of(catalog: Catalog, player: str) -> Exemption | None:
    return next((each for each in exemptions(catalog) if each.player == player), None)


def exemption_history(catalog: Catalog, player: str) -> list[Entry]:
    """Each time that the player was exempted or an exemption was ended, the oldest first."""
    own = (each for each in history(catalog) if each.subject == subject(player))
    return [each for each in own if not catalog.forgot(player, 1000 * each.time)]


def check_player(player: str) -> None:
    if not 0 < len(player) <= MAX_NAME_LENGTH:
        raise TapwatchError(f"a player's name has 1 to {MAX_NAME_LENGTH} characters")
