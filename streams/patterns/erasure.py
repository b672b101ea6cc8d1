"""Taking a forgotten player out of every version of a lane's patterns."""

from collections.abc import Collection

from msgspec.structs import replace

from detector.errors import RefusedError
from streams.patterns.catalog import Catalog
from streams.patterns.edit import Edit
from streams.patterns.fitter import NoReferenceError
from streams.patterns.publisher import Publisher
from streams.patterns.records import Manifest, player_hash


def forget_examples(publisher: Publisher, player: str, reason: str) -> list[str]:
    """Take a player out of every version of the lane's patterns, and say what became of each."""
    with publisher.editing(reason) as edit:
        gone = blobs_of(edit.catalog, player, publisher.patterns)
        touched = {
            key: _without(manifest, gone)
            for key, manifest in edit.catalog.manifests.items()
            if key.startswith(publisher.patterns) and gone & {*manifest.blobs, *manifest.negatives}
        }
        names = sorted({key.split("/")[2] for key in touched})
        said = [f"{name}: {_refit(publisher, edit, name, touched)}" for name in names]
        for key, manifest in touched.items():
            edit.put(key, manifest)
        edit.store(dict.fromkeys(gone))
    return said


def blobs_of(catalog: Catalog, player: str, under: str) -> set[str]:
    """A player's examples and counter-examples, in the patterns whose keys start so."""
    owner = player_hash(player)
    manifests = (each for key, each in catalog.manifests.items() if key.startswith(under))
    return {name for each in manifests for name, whose in each.owners.items() if whose == owner}


def _refit(publisher: Publisher, edit: Edit, name: str, touched: dict[str, Manifest]) -> str:
    """Give the versions in force new numbers, so that an alert's version still names its head."""
    path, pointer = publisher.patterns + name, publisher.pointer(name)

    def emptied(version: int) -> bool:
        left = touched.get(f"{path}/{version}")
        return bool(left and not left.blobs and edit.catalog.manifest(path, version).blobs)

    def refitted(version: int | None) -> int | None:
        if version is None or (left := touched.get(f"{path}/{version}")) is None:
            return version
        if emptied(version) or not _fits(publisher, name, left):
            return None
        return edit.revise(path, version, blobs=left.blobs, negatives=left.negatives)

    was_live = next(iter(pointer.candidates), None)
    live, trial = refitted(was_live), refitted(pointer.trial)
    state = {"state": "removed"} if live is None else {"version": live}
    fallbacks = tuple(each for each in pointer.fallbacks if not emptied(each))
    edit.point(path, pointer, trial=trial, fallbacks=fallbacks, **state)
    outcome = "deleted from versions that are not live"
    if live != was_live:
        outcome = f"refitted as version {live}" if live else "removed, as too little is left of it"
    edit.note(f"forgot a player's examples: {outcome}", path)
    return outcome


def _fits(publisher: Publisher, name: str, manifest: Manifest) -> bool:
    known = publisher.catalog.blobs
    examples, negatives = (
        [known[n] for n in each] for each in (manifest.blobs, manifest.negatives)
    )
    try:
        publisher.fitter.fit(name, examples, negatives, publisher.fitter.reference()[1])
    except RefusedError:
        return False
    except NoReferenceError:  # Workers have another model, and will judge for themselves.
        pass
    return True


def _without(manifest: Manifest, gone: Collection[str]) -> Manifest:
    return replace(
        manifest,
        blobs=tuple(name for name in manifest.blobs if name not in gone),
        negatives=tuple(name for name in manifest.negatives if name not in gone),
        owners={name: owner for name, owner in manifest.owners.items() if name not in gone},
    )
