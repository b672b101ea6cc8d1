"""`tapwatch topics`."""

from typing import Annotated

from cyclopts import App, Parameter, validators

from streams.kafka.topics import prepare_topics
from streams.settings import Connection

app = App(name="topics", help="Create and check the topics.")
_Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=1024))]


@app.command
def create(
    *, partitions: _Count = None, replicas: _Count = None, connection: Connection | None = None
) -> None:
    """Create the topics that are missing, and check those that exist.

    Parameters
    ----------
    partitions
        Of each input topic and its changelog, and so the most workers that can share the work.
        By default what the topic has, or 12.
    replicas
        By default the broker's default.replication.factor.
    """
    connection = connection or Connection()
    metadata = prepare_topics(connection, partitions, replicas)
    for topic in vars(connection.topics).values():
        state = "created" if topic in metadata.created else "in order"
        print(f"{topic}: {state if topic in metadata.ids else metadata.unusable[topic]}")
