"""The inner names that these tests need. When one of them moves, mend it here."""

import time
from contextlib import closing
from pathlib import Path

import detector
from detector.avatar.scorer import AvatarScorer
from detector.avatar.windows import embed as embed_positions
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.touch.scorer import TouchScorer
from streams.console.server import serving
from streams.kafka.topics import prepare_topics
from streams.lanes import Lane
from streams.patterns.catalog import Catalog
from streams.patterns.fitter import Fitter
from streams.patterns.records import player_hash, unpack_example
from streams.state import records
from streams.state.store import Store
from streams.worker.drift.votes import Segments
from streams.worker.metrics import Registry

__all__ = [
    "DEFAULT_BUDGET",
    "AvatarScorer",
    "Catalog",
    "Fitter",
    "Lane",
    "TouchScorer",
    "Uploads",
    "player_hash",
    "prepare_topics",
    "serving",
    "unpack_example",
]

CHANGELOG_KINDS = {
    b"session": records.Session,
    b"alerted": records.Mark,
    b"position": records.Offsets,
    b"heads": records.InForce,
    b"segments": Segments,
    b"held": records.Held,
    b"forgotten": records.Forgotten,
}


def packaged_models():
    return map(TouchScorer.load, sorted(Path(detector.__file__).parent.rglob("*.safetensors")))


def embed(scorer, sessions):
    """The sessions' windows [windows, D]: one array for touches, one a tick rate for positions."""
    if isinstance(scorer, AvatarScorer):
        return [each.windows for each in embed_positions(sessions)]
    return [scorer.network.embed(sessions).windows]


def decode_state(key, value):
    return records.decode(value, CHANGELOG_KINDS[key.partition(b"/")[0]])


def adopt_store(path, cluster, topic, rehomed):
    """Have a worker trust a store that is from another cluster, beside an empty changelog."""
    with closing(Store(path)) as store:
        assert store.stamp().offset > 0
        position = rehomed(store.get(b"position"), cluster, topic)
        store.apply([(b"position", position)], records.Stamp(cluster.ids[topic], 0, time.time()))


def metric_labels():
    metrics = Registry()._names_to_collectors
    return {name: getattr(metric, "_labelnames", ()) for name, metric in metrics.items()}
