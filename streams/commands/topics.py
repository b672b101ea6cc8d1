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

    An input topic or a changelog that has too few partitions is given more. Running workers follow.

    Parameters
    ----------
    partitions
        Of each input topic and its changelog, and so the most workers that can share the work.
        By default the most that either has, or 12.
    replicas
        Of each new topic. By default 3, or one on each broker of a smaller cluster.
    """
    connection = connection or Connection()
    found = prepare_topics(connection, partitions, replicas, mend=True)
    done = dict.fromkeys(found.created, "created") | dict.fromkeys(found.grown, "partitions added")
    done |= {topic: cause for topic, cause in found.unusable.items() if topic not in found.ids}
    for topic in vars(connection.topics).values():
        notes = [done.get(topic, "in order")]
        if topic in found.created and (refused := found.departures[topic]):
            notes.append(f"the cluster refused {', '.join(refused)}")
        if weakness := found.weaknesses.get(topic):
            notes.append(f"losing a broker can lose records ({weakness})")
        print(f"{topic}: {'; '.join(notes)}")
