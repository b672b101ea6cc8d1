import msgspec
import pytest

from streams.history.summary import SessionSummary, encode_summary


@pytest.fixture
def settings(rig, database_url):
    """Those of `rig`, with a database."""
    return rig.settings.model_copy(update={"database": database_url})


@pytest.fixture
def publish(rig):
    """Put summaries and alerts on their topics, as a worker would."""

    def publish(*records):
        for each in records:
            if isinstance(each, SessionSummary):
                rig.send(each.key, encode_summary(each), rig.topics.sessions)
            else:
                topic = rig.topics.shadow if each.shadow else rig.topics.alerts
                rig.send(each.session, msgspec.json.encode(each), topic)
        assert rig.producer.flush(60) == 0

    return publish
