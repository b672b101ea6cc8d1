"""Going back to an earlier version of a pattern or of the reference."""

from collections.abc import Collection
from dataclasses import dataclass

from detector.errors import TapwatchError
from streams.messages import Alert
from streams.patterns.heads import SHIPPED
from streams.patterns.publisher import Publisher
from streams.patterns.versions import point_back
from streams.review.retractions import retract


@dataclass(frozen=True)
class RolledBack:
    name: str
    version: int | None
    """The one now live, if any."""
    withdrawn: list[int]
    retracted: int

    def __str__(self) -> str:
        now = {None: "out of force", SHIPPED: "back at the shipped version"}.get(
            self.version, f"back at version {self.version}"
        )
        withdrawn = ", ".join(map(str, self.withdrawn)) or "none"
        return (
            f"{self.name} is {now}. Versions withdrawn: {withdrawn}."
            f" Alerts retracted: {self.retracted:,}."
        )


def roll_back(publisher: Publisher, name: str, reason: str, to: int | None = None) -> RolledBack:
    """Undo the live version's examples, or go to exactly version `to`; and retract their alerts."""
    with publisher.editing(reason) as edit:
        target, withdrawn = point_back(publisher, edit, name, to)
    return RolledBack(name, target, withdrawn, retract_versions(publisher, name, withdrawn, reason))


def retract_versions(
    publisher: Publisher, name: str, versions: Collection[int], reason: str
) -> int:
    def raised(alert: Alert) -> bool:
        return alert.pattern == name and alert.pattern_version in versions

    return retract(publisher, raised, publisher.patterns + name, reason) if versions else 0


def roll_back_reference(publisher: Publisher, reason: str) -> RolledBack:
    """Every head is fitted against the reference, so all alerts that it judged are retracted."""
    path = publisher.reference_path
    with publisher.editing(reason) as edit:
        pointer = publisher.catalog.pointers.get(path)
        if not pointer or not pointer.fallbacks:
            raise TapwatchError(f"there is no earlier reference for {publisher.connection.lane}")
        target, *rest = pointer.fallbacks
        edit.point(path, pointer, version=target, fallbacks=tuple(rest))
        edit.note(f"rolled back to version {target}", path)
    basis = (publisher.scorer.model, pointer.version)
    count = retract(publisher, lambda a: (a.model, a.reference_version) == basis, path, reason)
    return RolledBack("The reference", target, [pointer.version], count)
