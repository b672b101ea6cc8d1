"""The indexer's stages."""

from streams.erasure.history import LateNames
from streams.history.stages import Stage
from streams.indexer.case_stage import CaseStage
from streams.indexer.farm_stage import Farms
from streams.settings import Connection


def load_stages(connection: Connection) -> list[Stage]:
    """In the order in which they run."""
    return [Farms(connection), CaseStage(connection), LateNames(connection)]
