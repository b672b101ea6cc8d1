"""Train the metric through the closed-form fit of heads, on the finished encoder's embeddings."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from detector.touch.network.architecture import LEARNED
from detector.touch.network.encoder import Encoder
from detector.touch.network.metric import Metric
from detector.touch.network.tasks import FAMILIES, HUMANS, MEMBERS, ODD_HUMANS, RUN, Task
from detector.touch.network.training import Report, descend, shifted, weighted_mean

_HUMANS_BELOW, _CHEATS_ABOVE = 3.5, 7.0
"""Where the loss wants the projections of held-out humans, and those of cheats."""
_UNFAMILIAR, _UNSEEN_SHARE = 0.6, 0.4
_FAR = 1.0
"""The log of the squared distance, over the usual one, that should part humans from cheats."""


def train_metric(
    encoder: Encoder, tasks: Sequence[Task], steps: int, seed: int, report: Report
) -> Metric:
    torch.manual_seed(seed)
    rng, metric = np.random.default_rng(seed), _untrained(len(encoder.architecture.dimensions))
    embedded = [_embed(encoder, task, rng) for task in tasks]

    def loss() -> Tensor:
        number = int(rng.integers(len(tasks)))
        return _episode_loss(metric, tasks[number], embedded[number], rng)

    descend(vars(metric).values(), loss, steps, report, rate=2e-2, decay=0.0)
    return Metric(*(each.detach().numpy() for each in vars(metric).values()))


def _untrained(dimensions: int, rank: int = 24) -> Metric:
    return Metric(
        floor=nn.Parameter(torch.full((2, dimensions), -3.0)),
        ridge=nn.Parameter(torch.full((2, dimensions), -0.5)),
        factors=nn.Parameter(0.05 * torch.randn(dimensions, rank)),
        clients=nn.Parameter(0.02 * torch.randn(dimensions, rank)),
        shrinkage=nn.Parameter(torch.zeros(dimensions)),
        regulariser=nn.Parameter(torch.tensor([-1.0, -5.0])),
    )


def _embed(encoder: Encoder, task: Task, rng: np.random.Generator) -> Tensor:
    """Spoil the learned values, as games and cheats that the encoder never met will.

    Half of the games are shifted. Some families get the learned values of humans, so that only
    their plain statistics show them.
    """
    embedded = encoder.encode(task.windows).numpy()
    if rng.random() < 0.5:
        unfamiliar = shifted(task.windows, encoder, _UNFAMILIAR, rng)
        embedded[:, :LEARNED] = encoder.encode(unfamiliar)[:, :LEARNED].numpy()
    learned = embedded.reshape(-1, RUN, embedded.shape[1])[..., :LEARNED]
    unseen = HUMANS + np.flatnonzero((rng.random(FAMILIES) < _UNSEEN_SHARE).repeat(MEMBERS))
    learned[unseen] = learned[rng.integers(HUMANS - ODD_HUMANS, size=len(unseen))]
    return torch.from_numpy(embedded)


def _episode_loss(metric: Metric, task: Task, windows: Tensor, rng: np.random.Generator) -> Tensor:
    runs = torch.unflatten(windows, 0, (-1, RUN))
    pools = torch.stack([runs, runs.mean(1, keepdim=True).expand_as(runs)], dim=2)
    judged = torch.from_numpy(task.judged).float()

    # The heads are tried on other players than the reference's, and on all the odd ones.
    usual = HUMANS - ODD_HUMANS
    order = np.argsort(rng.permutation(HUMANS)[task.players[:usual]], kind="stable")
    inside, ordinary = np.split(order, [rng.integers(6, usual - 8)])
    weights = (judged[inside, None, None] + 1e-4).expand(-1, RUN, 2).flatten(0, 1)
    whitening = metric(pools[inside].flatten(0, 1), weights, len(np.unique(task.players[inside])))
    outside = np.concatenate([ordinary, np.arange(usual, HUMANS)])
    look = int(rng.integers(RUN))
    humans, cheats = whitening(pools[outside, look]), whitening(pools[HUMANS:, look])
    real_humans, real_cheats = judged[outside], judged[HUMANS:].view(FAMILIES, MEMBERS)

    # Each member in turn leads the examples, and the members that are no examples are the queries.
    shots, turns = int(rng.choice([1, 1, 2, 4])), torch.arange(MEMBERS)
    chosen = ((turns - turns[:, None]) % MEMBERS < shots).float()
    examples = chosen * real_cheats[:, None]
    standardised = whitening.standardise(pools[HUMANS:, 0, 1:]).view(FAMILIES, MEMBERS, -1)
    offsets = (examples @ standardised / shots).view(FAMILIES * MEMBERS, 2, -1)
    directions = whitening.direction(offsets, shots)
    held_out = whitening.project(humans, directions)
    members = whitening.project(cheats, directions).view(FAMILIES, MEMBERS, 2, FAMILIES, MEMBERS)
    members = members.diagonal(dim1=0, dim2=3).permute(3, 2, 0, 1)
    queries = (1 - chosen) * real_cheats[:, None] * (examples.sum(2, keepdim=True) > 0)

    by_pool = torch.tensor([0.3, 0.7])
    false_alerts = softplus(2 * (held_out - _HUMANS_BELOW)).square().mean((1, 2))
    loss = 2 * weighted_mean(false_alerts, real_humans)
    loss = loss + weighted_mean(softplus(_CHEATS_ABOVE - members).log1p() @ by_pool, queries)

    typical = humans.squares[: len(ordinary)].log().mean(0)
    odd, far = (each.squares.log() - typical - _FAR for each in (humans, cheats))
    loss = loss + 2 * weighted_mean(softplus(5 * odd).mean(1), real_humans)
    return loss + 0.5 * weighted_mean(softplus(-5 * far).log1p() @ by_pool, real_cheats.flatten())
