"""The networks of FCDGame and its baselines. Each embeds excerpts, and has a linear classifier."""

from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, layer_norm, mse_loss

from detector.points import EventType
from detector.touch.network.layers import BiLstm, EventTransformer
from replay.paper.features import CHANNELS, EXCERPT_EVENTS, EXCERPTS, Excerpts

WIDTH, _HIDDEN, _LAYERS = 48, 16, 2
"""The paper gives the depth, but no width. Saved weights depend on these."""
_INPUTS = 3 * CHANNELS
_SESSIONS_A_BATCH = 32


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def labels_of(logits: Tensor) -> Tensor:
    """In every batch, the first half are cheats and the second half humans."""
    return (torch.arange(len(logits), device=logits.device) < len(logits) // 2).float()


class Network(nn.Module):
    """It stays in training mode: there is no dropout, and cuDNN gives no gradients otherwise."""

    flat: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        self.classifier = nn.Linear(WIDTH, 1)

    def encode(self, steps: Tensor, types: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, excerpts: Tensor) -> Tensor:
        """[batch, *excerpt] to [batch, WIDTH]."""
        return layer_norm(self.encode(_steps(excerpts), excerpts[..., -1].long()), (WIDTH,))

    def loss(self, excerpts: Tensor) -> Tensor:
        logits = self.classifier(self(excerpts))[:, 0]
        return binary_cross_entropy_with_logits(logits, labels_of(logits))

    def take(self, excerpts: Excerpts) -> Tensor:
        return torch.from_numpy(excerpts).to(self.classifier.weight.device).float()

    def embed(self, sessions: Excerpts) -> NDArray[np.float32]:
        """[sessions, EXCERPTS, *excerpt] to [sessions, WIDTH], the mean over the excerpts."""
        embeddings = np.empty((len(sessions), WIDTH), np.float32)
        with torch.no_grad():
            for start in range(0, len(sessions), _SESSIONS_A_BATCH):
                rows = slice(start, start + _SESSIONS_A_BATCH)
                each = self(self.take(sessions[rows]).flatten(0, 1))
                embeddings[rows] = each.view(-1, EXCERPTS, WIDTH).mean(1).cpu().numpy()
        return embeddings


def _steps(excerpts: Tensor) -> Tensor:
    """The features, and their first and second differences, at about unit size.

    The differences add no information, but without them an LSTM is very slow to see a path's shape.
    """
    features = excerpts[..., :CHANNELS]
    first = features.diff(dim=-2, prepend=features[..., :1, :])
    second = first.diff(dim=-2, prepend=first[..., :1, :])
    return torch.cat([2 * features - 1, 6 * first, 12 * second], dim=-1)


def _states(layer: BiLstm, steps: Tensor) -> Tensor:
    """The state at every step, where the layer itself returns the last."""
    states: Tensor = layer.lstm(steps)[0]
    return states


class _ByEvent(Network):
    def __init__(self) -> None:
        super().__init__()
        self.within = BiLstm(_INPUTS, _HIDDEN, _LAYERS)
        self.types = nn.Embedding(len(EventType), WIDTH - 2 * _HIDDEN)
        nn.init.normal_(self.types.weight, std=0.1)

    def tokens(self, steps: Tensor, types: Tensor) -> Tensor:
        """Each event's last BiLSTM state beside its type's embedding: [batch, events, WIDTH]."""
        paths = self.within(steps.flatten(0, 1)).unflatten(0, steps.shape[:2])
        return torch.cat([paths, self.types(types[..., 0])], dim=2)


class Hierarchical(_ByEvent):
    """FCDGame's encoder: a BiLSTM within each event, a Transformer across them."""

    def __init__(self) -> None:
        super().__init__()
        self.across = EventTransformer(WIDTH, EXCERPT_EVENTS, _LAYERS)
        nn.init.normal_(self.across.positions, std=0.02)

    def encode(self, steps: Tensor, types: Tensor) -> Tensor:
        mixed: Tensor = self.across(self.tokens(steps, types))
        return mixed.mean(1)


class HierarchicalLstm(_ByEvent):
    """H-LSTM: a BiLSTM within each event, and another across them."""

    def __init__(self) -> None:
        super().__init__()
        self.across = BiLstm(WIDTH, WIDTH // 2, _LAYERS)

    def encode(self, steps: Tensor, types: Tensor) -> Tensor:
        return _states(self.across, self.tokens(steps, types)).mean(1)


class FlatLstm(Network):
    """One BiLSTM over the points of many events."""

    flat = True

    def __init__(self) -> None:
        super().__init__()
        self.along = BiLstm(_INPUTS + len(EventType), WIDTH // 2, _LAYERS)

    def states(self, steps: Tensor, types: Tensor) -> Tensor:
        one_hot = torch.eye(len(EventType), device=steps.device)[types]
        return _states(self.along, torch.cat([steps, one_hot], dim=2))

    def encode(self, steps: Tensor, types: Tensor) -> Tensor:
        return self.states(steps, types).mean(1)


class AttentiveLstm(FlatLstm):
    """ABLSTM: attention weighs the BiLSTM's states."""

    def __init__(self) -> None:
        super().__init__()
        self.attention = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1))

    def encode(self, steps: Tensor, types: Tensor) -> Tensor:
        states = self.states(steps, types)
        weights: Tensor = self.attention(states).softmax(1)
        return (weights * states).sum(1)


class AutoEncoder(FlatLstm):
    """EncDec-AD: from the embedding and the true step before, an LSTM rebuilds the steps."""

    def __init__(self) -> None:
        super().__init__()
        self.decoder = nn.LSTM(WIDTH + CHANNELS, WIDTH // 2, batch_first=True)
        self.output = nn.Linear(WIDTH // 2, CHANNELS)

    def loss(self, excerpts: Tensor) -> Tensor:
        """The error of reconstruction, last step first. Labels play no part."""
        steps = _steps(excerpts)[..., :CHANNELS].flip(1)
        embeddings = self(excerpts)[:, None].expand(-1, steps.shape[1] - 1, -1)
        states, _ = self.decoder(torch.cat([embeddings, steps[:, :-1]], dim=2))
        return mse_loss(self.output(states), steps[:, 1:])
