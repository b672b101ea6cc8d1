import pytest

from streams.kafka.mock_cluster import embedded_broker
from tests.streams.cases.team import team_of
from tests.streams.rig import Rig


@pytest.fixture(scope="module")
def broker():
    with embedded_broker() as address:
        yield address


@pytest.fixture
def team(broker, tmp_path):
    """On the embedded broker and SQLite, which is enough for the rules."""
    with team_of(Rig(broker, tmp_path), f"sqlite:///{tmp_path}/cases.sqlite") as team:
        yield team


@pytest.fixture
def any_team(broker, tmp_path, database_url):
    """On each kind of database in turn."""
    with team_of(Rig(broker, tmp_path), database_url) as team:
        yield team
