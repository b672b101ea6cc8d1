"""The rules of versions. Each function adds its records to an edit, or raises TapwatchError."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from detector.errors import RefusedError, TapwatchError
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.edit import Edit
from streams.patterns.heads import SHIPPED
from streams.patterns.records import Manifest, Pointer


@dataclass(frozen=True)
class Draft:
    """A pattern that has been fitted, and not yet written."""

    name: str
    manifest: Manifest
    blobs: dict[str, bytes]
    head: Any
    weakness: str | None = None
    """Why it may only be tried in shadow."""


def pointer_of(edit: Edit, name: str) -> Pointer:
    if name not in (known := edit.fitter.names()):
        raise TapwatchError(f"no pattern is named {name!r}; there are {sorted(known)}")
    return edit.fitter.pointer(name)


def publish(edit: Edit, draft: Draft, shadow: bool = False) -> int:
    """In shadow, any live version stays in force beside the new one. A live one ends any trial."""
    if draft.weakness and not shadow:
        raise RefusedError(f"{draft.weakness}; such a pattern can only be tried in shadow")
    path, pointer = edit.patterns + draft.name, edit.fitter.pointer(draft.name)
    edit.store(draft.blobs)
    version = edit.add_version(path, draft.manifest)
    dropped = pointer.dropped if pointer.trial is None else pointer.trial
    if shadow:
        edit.point(path, pointer, trial=version, dropped=dropped)
    else:
        edit.advance(path, pointer, version, trial=None, dropped=dropped)
    edit.note(f"published version {version}{' in shadow' if shadow else ''}", path)
    return version


def publish_reference(edit: Edit, encoded: bytes) -> int:
    path = edit.reference_path
    version = edit.add_version(path, Manifest(blobs=edit.store_chunks(encoded)))
    edit.advance(path, edit.catalog.pointers.get(path, records.UNUSED), version)
    edit.note(f"published version {version}", path)
    return version


def promote(edit: Edit, name: str) -> int:
    """Make the version in shadow the live one."""
    path, pointer = edit.patterns + name, pointer_of(edit, name)
    if pointer.trial is None:
        raise TapwatchError(f"{name} has no version in shadow")
    edit.fitter.version(name, pointer.trial)  # The reference may have changed since.
    edit.advance(path, pointer, pointer.trial, trial=None)
    edit.note(f"promoted version {pointer.trial}", path)
    return pointer.trial


def remove(edit: Edit, name: str, shadow: bool) -> bool:
    """Take one version out of force, and say whether it was the one in shadow."""
    path, pointer = edit.patterns + name, pointer_of(edit, name)
    if not shadow and pointer.live is not None:
        edit.point(path, pointer, state="removed")
        edit.note("removed", path)
        return False
    if pointer.trial is None:
        raise TapwatchError(f"{name} has no version in {'shadow' if shadow else 'force'}")
    edit.point(path, pointer, trial=None, dropped=pointer.trial)
    edit.note(f"took version {pointer.trial} out of shadow", path)
    return True


def restore(edit: Edit, name: str, shadow: bool) -> tuple[int, bool]:
    """Undo `remove`. Return the version, and whether it is in shadow."""
    path, pointer = edit.patterns + name, pointer_of(edit, name)
    was_live = pointer.version != SHIPPED or name in edit.fitter.shipped()
    if not shadow and pointer.live is None and was_live:
        edit.fitter.version(name, pointer.version)
        edit.point(path, pointer, state="live")
        edit.note(f"restored version {pointer.version}", path)
        return pointer.version, False
    if pointer.dropped is None or (not shadow and pointer.live is not None):
        raise TapwatchError(
            f"{name} has no {'dropped' if shadow else 'removed'} version to restore"
        )
    edit.fitter.version(name, pointer.dropped, weak=True)
    edit.point(path, pointer, trial=pointer.dropped, dropped=pointer.trial)
    edit.note(f"restored version {pointer.dropped} in shadow", path)
    return pointer.dropped, True


def was_removed(catalog: Catalog, path: str, time_ms: int) -> bool:
    """Whether a shipped pattern was out of force at a past time, by the log."""
    switches = [
        (each.time, each.action == "removed")
        for each in catalog.log.values()
        if each.subject == path
        and 1000 * each.time <= time_ms
        and each.action.startswith(("removed", "restored", "rolled back to"))
    ]
    return max(switches, default=(0, False))[1]


def point_back(edit: Edit, name: str, to: int | None) -> tuple[int | None, list[int]]:
    """Undo the live version's examples, or go to exactly version `to`.

    Returns the version that is then live, if any, and the versions that are withdrawn.
    """
    path, pointer, catalog = edit.patterns + name, pointer_of(edit, name), edit.catalog
    target = _previous(edit, name, pointer) if to is None else to
    origins = {each: catalog.origin(path, each) for each in catalog.versions(path)}
    if to not in (None, SHIPPED, *origins):
        raise TapwatchError(f"{name} has no version {to}; it has {sorted(origins)}")
    undone = {origins.get(each) for each in pointer.candidates[:1]}
    undone |= {origin for each, origin in origins.items() if to is not None and each > to}
    undone -= {SHIPPED, None if target is None else origins.get(target)}
    withdrawn = sorted(each for each, origin in origins.items() if origin in undone)
    if target is None:
        edit.point(path, pointer, state="removed")
    else:
        edit.fitter.version(name, target)
        fallbacks = tuple(each for each in pointer.fallbacks if each not in (target, *withdrawn))
        if to is None:
            target = _with_negatives(edit, path, target, pointer.version)
        edit.point(path, pointer, version=target, state="live", fallbacks=fallbacks)
    edit.note("rolled back" + ("" if target is None else f" to version {target}"), path)
    return target, withdrawn


def point_reference_back(edit: Edit, earlier_models: Sequence[str] = ()) -> tuple[int, int]:
    """Return the version that is then in force, and the one that is withdrawn."""
    pointer = edit.catalog.pointers.get(path := edit.reference_path, records.UNUSED)
    others = edit.catalog.named(records.references(edit.fitter.lane))
    usable = [name for name in earlier_models if others.get(name, records.UNUSED).candidates]
    if pointer.live is None or not (pointer.fallbacks or usable):
        raise TapwatchError(f"there is no earlier reference for {edit.fitter.lane}")
    if not pointer.fallbacks:
        edit.point(path, pointer, state="removed")
        edit.note(f"rolled back to the model {usable[0]}", path)
        return others[usable[0]].version, pointer.version
    target, *rest = pointer.fallbacks
    edit.point(path, pointer, version=target, fallbacks=tuple(rest))
    edit.note(f"rolled back to version {target}", path)
    return target, pointer.version


def add_negatives(
    edit: Edit, name: str, negatives: Mapping[bytes, str], not_examples: Collection[str]
) -> int:
    """Give a pattern's versions in force these blobs, which map to their players' hashes.

    Returns the new live version, or else the new one in shadow.
    """
    path, pointer, revised = edit.patterns + name, edit.fitter.pointer(name), {}
    blobs = {records.digest(blob): blob for blob in negatives}
    owners = {each: negatives[blob] for each, blob in blobs.items()}
    for field, version in {"trial": pointer.trial, "version": pointer.live}.items():
        if version is not None:
            old = edit.catalog.manifest(path, version)
            examples = tuple(each for each in old.blobs if each not in not_examples)
            if old.blobs and not examples:
                raise TapwatchError(f"it is the only example of {name}; roll that back instead")
            honest = (*(each for each in old.negatives if each not in blobs), *blobs)
            changes = {"negatives": honest[-records.MAX_EXAMPLES :], "owners": old.owners | owners}
            edit.store(blobs)
            revised[field] = edit.revise(path, version, blobs=examples, **changes)
    edit.point(path, pointer, **revised)
    return max(revised.values())


def _previous(edit: Edit, name: str, pointer: Pointer) -> int | None:
    if pointer.live is None:
        raise TapwatchError(f"{name} has no live version; bring one back with --to")
    if edit.catalog.origin(edit.patterns + name, pointer.version) == SHIPPED:
        raise TapwatchError(f"{name} has only its shipped examples; use `patterns remove`, or --to")
    return next(iter(pointer.fallbacks), None)


def _with_negatives(edit: Edit, path: str, target: int, current: int) -> int:
    """Players who were cleared since the older version must stay cleared."""
    old, new = edit.catalog.manifest(path, target), edit.catalog.manifest(path, current)
    if set(new.negatives) <= set(old.negatives):
        return target
    return edit.revise(path, target, negatives=new.negatives, owners=old.owners | new.owners)
