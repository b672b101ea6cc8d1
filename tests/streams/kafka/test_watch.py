from types import SimpleNamespace

from confluent_kafka import KafkaError, KafkaException

from detector.errors import TapwatchError
from streams.kafka import metadata
from streams.settings import Connection


def test_a_client_that_keeps_calling_a_dead_broker_is_replaced_once_there_is_a_token(monkeypatch):
    first, second = (SimpleNamespace(poll=lambda _: 0, partitions=n) for n in (1, 2))
    dead, tokens = [], []

    def describe(admin, *_):
        if admin in dead:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        return {"input": metadata.Topic("id", admin.partitions)}

    def new_admin(*_):
        if not tokens:
            raise TapwatchError("no token")
        return second

    monkeypatch.setattr(metadata, "connect", lambda _: (first, "cluster", {}))
    monkeypatch.setattr(metadata, "describe", describe)
    monkeypatch.setattr(metadata, "new_admin", new_admin)
    watch = metadata.Watch(Connection(), ["input"])
    dead.append(first)
    assert not watch.confirm(-1)
    tokens.append("token")
    assert not watch.confirm(-1)
    assert watch.confirm(-1)
    assert watch.topics["input"].partitions == 2
