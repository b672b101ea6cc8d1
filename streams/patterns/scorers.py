"""Which model a deployment judges with, and loading it."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from detector.touch.packaged import PACKAGED
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.fitter import Fitter, NoReferenceError
from streams.patterns.heads import SHIPPED, AnyScorer
from streams.settings import Connection

OUTDATED = (
    "the game's reference is from an earlier release; `tapwatch reference` would fit the detector"
    " to this game, which catches more cheats and tolerates more kinds of honest play"
)


def packaged_model(connection: Connection, catalog: Catalog) -> str | None:
    """The newest packaged model that the game has a reference for, or else the newest of all.

    It is None for avatars, and where the `model` setting names a file.
    """
    if connection.model or connection.lane is not Lane.TOUCHES:
        return None
    pointers = catalog.named(records.references(connection.lane))
    usable = (name for name in PACKAGED if pointers.get(name, records.UNUSED).live is not None)
    return next(usable, next(iter(PACKAGED)))


def is_outdated(connection: Connection, fitter: Fitter) -> bool:
    """Whether the game's reference belongs to an earlier model, or was never fitted."""
    if packaged_model(connection, fitter.catalog) not in (None, next(iter(PACKAGED))):
        return True
    try:
        version, reference = fitter.reference()
    except NoReferenceError:
        return False
    return version != SHIPPED and not fitter.scorer.describe_reference(reference)["fitted"]


def load_scorer(connection: Connection, catalog: Catalog | None = None) -> AnyScorer:
    """The lane's detector. Without a deployment's `catalog`, the default model is the newest.

    The detector is imported here, so that help and bad settings never wait for it.
    """
    threadpool_limits(1, "blas")  # Batches are too small to share; scale by workers.
    if connection.lane is Lane.POSITIONS:
        from detector.avatar.scorer import AvatarScorer

        return AvatarScorer.load()
    name = packaged_model(connection, catalog or Catalog())
    return _load_touches(PACKAGED[name] if name else connection.model)


def fitter_in_force(connection: Connection, fitter: Fitter) -> Fitter:
    """A fitter of the same catalog, with the model that workers would choose for it."""
    model, chosen = fitter.scorer.model, packaged_model(connection, fitter.catalog)
    if chosen in (None, model) or model not in PACKAGED:
        return fitter
    return Fitter(load_scorer(connection, fitter.catalog), fitter.catalog, fitter.lane)


def _load_touches(path: Path | None) -> AnyScorer:
    from detector.touch.scorer import TouchScorer

    return TouchScorer.load(path)
