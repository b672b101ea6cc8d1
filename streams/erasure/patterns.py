"""Taking a forgotten player out of the pattern topic."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from msgspec.structs import replace

from detector.core import references
from detector.errors import FormatError, RefusedError
from streams.patterns import records
from streams.patterns.edit import Edit
from streams.patterns.fitter import NoReferenceError
from streams.patterns.heads import SHIPPED
from streams.patterns.records import Erasure, Manifest, player_hash

_MOST_SESSIONS = 20_000
"""As many as fit in one record."""


def order_erasure(edit: Edit, player: str, sessions: Collection[str] = ()) -> None:
    """Tell workers and indexers to delete the player's sessions, and delete any exemption.

    `sessions` are those that drew an alert before they named the player.
    """
    number, owner = records.last_number(edit.catalog.erasures) + 1, player_hash(player)
    hashes = tuple(map(records.session_hash, sorted(sessions)[:_MOST_SESSIONS]))
    order = Erasure(number=number, player=owner, sessions=hashes, **edit.signed)
    edit.put(f"{records.FORGET}{number}", order)
    if records.EXEMPT + owner in edit.catalog.exemptions:
        edit.put(records.EXEMPT + owner, None)
    edit.note("forgot", records.subject(player))


def erase_examples(edit: Edit, player: str) -> dict[str, int | None]:
    """Take a player out of every version of the lane's patterns.

    Returns the patterns whose live version changes, each with its new one, or None if too little
    is left for one.
    """
    owner, manifests = player_hash(player), _under(edit, edit.patterns)
    gone = {n for each in manifests.values() for n, whose in each.owners.items() if whose == owner}
    left = {key: _without(manifest, gone) for key, manifest in manifests.items()}
    touched = [key for key, manifest in left.items() if manifest != manifests[key]]
    changed = {}
    for name in sorted({key.split("/")[2] for key in touched}):
        if (live := _refit(edit, name, left)) != edit.fitter.pointer(name).live:
            changed[name] = live
        edit.note("forgot a player's examples", edit.patterns + name)
    for key in touched:
        edit.put(key, left[key])
    edit.store(dict.fromkeys(gone))
    return changed


def erase_member(edit: Edit, player: str) -> int:
    """Take a player out of every version of the lane's references, and say how many had them."""
    manifests = _under(edit, records.references(edit.fitter.lane))
    chunks, rewritten = {key: each.blobs for key, each in manifests.items()}, 0
    for key, manifest in manifests.items():
        path, _, version = key.rpartition("/")
        with suppress(FormatError):  # Nobody can read a name from one that does not open.
            encoded = b"".join(edit.catalog.contents(path, int(version))[0])
            if smaller := references.without(encoded, lambda member: member.player == player):
                chunks[key], rewritten = edit.store_chunks(smaller), rewritten + 1
                edit.put(key, replace(manifest, blobs=chunks[key]))
                edit.note(f"forgot a member of version {version}", path)
    old = {name for each in manifests.values() for name in each.blobs}
    edit.store(dict.fromkeys(old.difference(*chunks.values())))
    return rewritten


def _refit(edit: Edit, name: str, left: Mapping[str, Manifest]) -> int | None:
    """Give the versions in force new numbers, so that an alert's version still names its head."""
    path, pointer = edit.patterns + name, edit.fitter.pointer(name)

    def rest(version: int) -> Manifest:
        return left.get(f"{path}/{version}", Manifest(blobs=()))

    def emptied(version: int) -> bool:
        return not rest(version).blobs and bool(edit.catalog.manifest(path, version).blobs)

    def refitted(version: int | None, earlier: Collection[int] = ()) -> int | None:
        """Fit its other examples or, if those are too few, the earlier versions' examples too."""
        if version is None or (own := rest(version)) == edit.catalog.manifest(path, version):
            return version
        pool = [own, *map(rest, earlier)]
        pooled = tuple(dict.fromkeys(blob for each in pool for blob in each.blobs))
        owners = {blob: owner for each in pool for blob, owner in each.owners.items()}
        for blobs in (own.blobs, pooled[: records.MAX_EXAMPLES]):
            shipped = not emptied(version) or (SHIPPED in earlier and not pooled)
            if (blobs or shipped) and _fits(edit, name, blobs, own.negatives):
                return edit.revise(
                    path, version, blobs=blobs, negatives=own.negatives, owners=owners
                )
        return None

    live, trial = refitted(pointer.live, pointer.fallbacks), refitted(pointer.trial)
    state = {"state": "removed"} if live is None else {"version": live}
    fallbacks = tuple(each for each in pointer.fallbacks if not emptied(each))
    edit.point(path, pointer, trial=trial, fallbacks=fallbacks, **state)
    return live


def _fits(edit: Edit, name: str, examples: Collection[str], negatives: Collection[str]) -> bool:
    cheats, honest = ([edit.catalog.blobs[n] for n in each] for each in (examples, negatives))
    try:
        edit.fitter.fit(name, cheats, honest, edit.fitter.reference()[1])
    except RefusedError:
        return False
    except NoReferenceError:  # Workers have another model, and will judge for themselves.
        pass
    return True


def _under(edit: Edit, start: str) -> dict[str, Manifest]:
    return {key: each for key, each in edit.catalog.manifests.items() if key.startswith(start)}


def _without(manifest: Manifest, gone: Collection[str]) -> Manifest:
    return replace(
        manifest,
        blobs=tuple(name for name in manifest.blobs if name not in gone),
        negatives=tuple(name for name in manifest.negatives if name not in gone),
        owners={name: owner for name, owner in manifest.owners.items() if name not in gone},
    )
