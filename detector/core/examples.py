"""Which sessions of a user's files are the examples of a pattern."""

from collections.abc import Collection

from detector.errors import RefusedError
from detector.interface import ANOMALY, RECORDING
from detector.points import HUMAN


def example_labels(name: str, labels: Collection[str | None]) -> set[str | None]:
    """Of the `labels` that the sessions have: `name`, or else all that are not `human`."""
    if name in (ANOMALY, RECORDING, HUMAN):
        raise RefusedError(f"{name!r} cannot name a pattern: it has a meaning of its own")
    cheats = sorted(label for label in set(labels) if label and label != HUMAN)
    if name in cheats:
        return {name}
    if len(cheats) > 1:
        raise RefusedError(
            f"the sessions hold several patterns ({', '.join(map(repr, cheats[:10]))}) and none is"
            f" {name!r}; use one of those names, or sessions of one pattern"
        )
    if not cheats and None not in labels:
        raise RefusedError(f"{name}: no session has this label, and none is unlabelled")
    return {*cheats, None}
