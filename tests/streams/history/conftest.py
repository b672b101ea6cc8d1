import pytest


@pytest.fixture
def settings(rig, database_url):
    """Those of `rig`, with a database."""
    return rig.settings.model_copy(update={"database": database_url})


@pytest.fixture
def publish(rig):
    return rig.put
