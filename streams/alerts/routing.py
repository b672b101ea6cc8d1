"""The one rule for whether an alert may accuse its player.

Workers, the drift guard, farms, searches and reviewers all ask `route` before they raise one.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

from streams.alerts.findings import Finding
from streams.lanes import Lane
from streams.messages import Alert, Shadow, split_label
from streams.patterns import records


class Rulings(Protocol):
    """Reviewers' rulings, by their keys on the pattern topic. `Catalog` and `Heads` have them."""

    @property
    def exemptions(self) -> Mapping[str, records.Exemption]: ...

    @property
    def waivers(self) -> Mapping[str, records.Waiver]: ...


class Origin(NamedTuple):
    """The play that an alert is about. `time` is when it arrived, not when it was judged."""

    lane: Lane
    session: str
    player: str | int | None
    time: int

    @classmethod
    def of(cls, alert: Alert) -> "Origin":
        return cls(alert.lane, alert.session, alert.player, alert.time)


def route(
    rulings: Rulings,
    origin: Origin,
    *,
    spared: bool = False,
    drifted: Callable[[], bool] = lambda: False,
    trial: bool = False,
) -> Shadow | None:
    """Say why an alert goes to the shadow topic, or return None if it accuses its player.

    The pattern topic remembers a cleared session for a day. A caller that has the database also
    says if it `was_spared`, which lasts. `drifted` is called only if no ruling spares the player.
    """
    if (
        spared
        or is_exempt(rulings, origin.player, origin.time)
        or _is_waived(rulings, records.CLEARED, origin.lane, origin.session, origin.time)
    ):
        return "exempt"
    return "drift" if drifted() else "trial" if trial else None


def was_spared(labels: Iterable[str], past: Iterable[Finding]) -> bool:
    """Whether a past session stands cleared, or its worker's `labels` show that it was exempt."""
    exempt = any(split_label(label)[0] == "exempt" for label in labels)
    return exempt or any(each.cleared for each in past)


def is_exempt(rulings: Rulings, player: str | int | None, played: int) -> bool:
    """An exemption covers all that was played before its end, however late that is judged."""
    if player is None or not rulings.exemptions:
        return False
    exemption = rulings.exemptions.get(records.EXEMPT + records.player_hash(str(player)))
    return exemption is not None and played < 1000 * exemption.until


def is_unguarded(rulings: Rulings, lane: Lane, segment: str, time: int) -> bool:
    """Whether a reviewer has called the segment a farm, so that drift holds nothing back there."""
    return _is_waived(rulings, records.UNGUARDED, lane, segment, time)


def _is_waived(rulings: Rulings, kind: str, lane: Lane, name: str, time: int) -> bool:
    if not rulings.waivers:
        return False
    waiver = rulings.waivers.get(records.waiver_key(kind, lane, name))
    return waiver is not None and time < 1000 * waiver.until
