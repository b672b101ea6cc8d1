"""The models that commands use."""

from streams.lanes import Lane
from streams.patterns.heads import AnyScorer
from streams.settings import Connection


def load_scorer(connection: Connection) -> AnyScorer:
    """The lane's detector is imported here, so that help and bad settings never wait for it."""
    if connection.lane is Lane.POSITIONS:
        from detector.avatar.scorer import AvatarScorer

        return AvatarScorer.load()

    import torch

    from detector.touch.scorer import TouchScorer

    torch.set_num_threads(1)  # Batches are too small to share; scale by workers.
    return TouchScorer.load(connection.model)
