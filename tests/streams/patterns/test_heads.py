import msgspec
import pytest

from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.fitter import Fitter, NoReferenceError
from streams.patterns.records import Manifest, Pointer
from tests.streams.fakes import LIMIT, AddingScorer, touches

PATH = "touches/pattern/new"


def update(version, x, path=PATH):
    """A version's records, in the order that they are written."""
    blob = records.pack_example(touches(x))
    pointer = Pointer(version=version, fallbacks=tuple(range(version - 1, 0, -1)))
    return [
        (records.BLOB + records.digest(blob), blob),
        (f"{path}/{version}", msgspec.json.encode(Manifest(blobs=(records.digest(blob),)))),
        (path, msgspec.json.encode(pointer)),
    ]


def in_force(*written):
    catalog = Catalog()
    for key, value in written:
        catalog.apply(key, value)
    return Fitter(AddingScorer(), catalog, Lane.TOUCHES).heads()


def test_the_newest_version_joins_the_shipped_patterns():
    heads = in_force(*update(1, 50), *update(2, 40))
    assert (heads.heads, heads.versions) == ({"heavy": LIMIT, "new": 40}, {"heavy": 0, "new": 2})


BLOB, MANIFEST, POINTER = update(2, 40)
BAD_UPDATES = {
    "no pointer yet": [BLOB, MANIFEST],
    "no blob": [MANIFEST, POINTER],
    "no manifest": [BLOB, POINTER],
    "altered blob": [(BLOB[0], update(2, 1)[0][1]), MANIFEST, POINTER],
    "damaged pointer": [BLOB, MANIFEST, (PATH, b"{")],
    "newer pointer": [BLOB, MANIFEST, (PATH, b'{"format": 2, "version": 2}')],
    "refused examples": update(2, -1),
    "stray record": [("hello", b"world")],
    "another lane's": update(2, 40, "positions/pattern/new"),
}


@pytest.mark.parametrize("bad", BAD_UPDATES.values(), ids=BAD_UPDATES)
def test_a_bad_update_leaves_the_old_head_in_force(bad):
    heads = in_force(*update(1, 50), *bad)
    assert (heads.heads["new"], heads.versions["new"]) == (50, 1)


def test_an_update_that_breaks_the_fit_is_refused_too(monkeypatch):
    monkeypatch.setattr(AddingScorer, "fit", lambda *_, **__: 1 / 0)
    heads = in_force(*update(1, 50))
    assert (heads.versions, heads.refused) == ({"heavy": 0}, {PATH: "version 1: division by zero"})


def test_with_every_pattern_removed_the_lane_is_silent():
    removal = msgspec.json.encode(Pointer(version=0, state="removed"))
    heads = in_force(("touches/pattern/heavy", removal))
    assert heads.heads == {}
    assert heads.silent


def test_another_models_reference_is_not_used():
    with pytest.raises(NoReferenceError, match="only for older"):
        in_force(*update(1, 0, "touches/reference/older"))
