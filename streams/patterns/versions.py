"""The rules by which a pattern goes back a version, or gains a negative."""

from detector.errors import TapwatchError
from streams.messages import Alert
from streams.patterns import records
from streams.patterns.edit import Edit
from streams.patterns.heads import SHIPPED
from streams.patterns.publisher import Publisher
from streams.patterns.records import Pointer


def point_back(
    publisher: Publisher, edit: Edit, name: str, to: int | None
) -> tuple[int | None, list[int]]:
    """Return the version that is now live, if any, and the versions that are withdrawn."""
    path, catalog = publisher.patterns + name, publisher.catalog
    publisher.require_known(name)
    pointer = publisher.pointer(name)
    target = _previous(publisher, name, pointer) if to is None else to
    versions = {each: catalog.origin(path, each) for each in catalog.versions(path)}
    if to not in (None, SHIPPED, *versions):
        raise TapwatchError(f"{name} has no version {to}; it has {sorted(versions)}")
    undone = {versions.get(each) for each in pointer.candidates[:1]}
    undone |= {origin for each, origin in versions.items() if to is not None and each > to}
    undone -= {SHIPPED, None if target is None else versions.get(target)}
    withdrawn = sorted(each for each, origin in versions.items() if origin in undone)
    if target is None:
        edit.point(path, pointer, state="removed")
    else:
        publisher.fitter.version(name, target)
        fallbacks = tuple(v for v in pointer.fallbacks if v not in (target, *withdrawn))
        if to is None:
            target = _with_negatives(edit, path, target, pointer.version)
        edit.point(path, pointer, version=target, state="live", fallbacks=fallbacks)
    edit.note("rolled back" + ("" if target is None else f" to version {target}"), path)
    return target, withdrawn


def add_negative(publisher: Publisher, edit: Edit, alert: Alert, version: int, blob: bytes) -> int:
    """Add a version that has this counter-example too, and no longer has it as an example."""
    path, name = publisher.patterns + alert.pattern, records.digest(blob)
    old = edit.catalog.manifest(path, version)
    blobs = tuple(each for each in old.blobs if each != name)
    if old.blobs and not blobs:
        raise TapwatchError(f"this is the only example of {alert.pattern}; roll that back instead")
    negatives = (*(each for each in old.negatives if each != name), name)[-records.MAX_EXAMPLES :]
    known = edit.catalog.blobs | {name: blob}
    examples, honest = ([known[each] for each in names] for names in (blobs, negatives))
    publisher.fitter.fit(alert.pattern, examples, honest, publisher.fitter.reference()[1])
    owner = {name: records.player_hash(alert.player)} if alert.player else {}
    edit.store({name: blob})
    return edit.revise(path, version, blobs=blobs, negatives=negatives, owners=old.owners | owner)


def _previous(publisher: Publisher, name: str, pointer: Pointer) -> int | None:
    if not pointer.candidates:
        raise TapwatchError(f"{name} has no live version; bring one back with --to")
    if publisher.catalog.origin(publisher.patterns + name, pointer.version) == SHIPPED:
        raise TapwatchError(f"{name} has only its shipped examples; use `patterns remove`, or --to")
    return next(iter(pointer.fallbacks), None)


def _with_negatives(edit: Edit, path: str, target: int, current: int) -> int:
    """Players who were cleared since the older version must stay cleared."""
    old, new = edit.catalog.manifest(path, target), edit.catalog.manifest(path, current)
    if set(new.negatives) <= set(old.negatives):
        return target
    return edit.revise(path, target, negatives=new.negatives, owners=old.owners | new.owners)
