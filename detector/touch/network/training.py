"""Train the encoder to tell cheats from people, and to keep each cheat's sessions together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, softplus

from detector.touch.features.windows import Windows
from detector.touch.network.architecture import (
    CLUSTER_EMBEDDING,
    LEARNED,
    MACHINE,
    MACRO,
    Architecture,
)
from detector.touch.network.encoder import Encoder
from detector.touch.network.tasks import FAMILIES, HUMANS, MEMBERS, ODD_HUMANS, RUN, Task

_GAMES, _HUMANS, _FAMILIES, _MEMBERS = 8, 10, 4, 3
"""A batch's games, and the humans, the families and each one's sessions that it takes of each."""
_NAMES, _FREE = slice(2, 5), slice(5, LEARNED)
"""The learned values that tell the shipped patterns apart, and those that place any cheat."""
_FALSE_ALERT_COST = 3.0
_SHIFT = 0.1

Report = Callable[[float], None]
"""It is given each step's loss."""


def train_encoder(tasks: Sequence[Task], steps: int, seed: int, report: Report) -> Encoder:
    """Train on a GPU where there is one."""
    torch.manual_seed(seed)
    rng, encoder = np.random.default_rng(seed), Encoder(Architecture())
    encoder.adapt(Windows.join([task.windows[::RUN] for task in tasks[:100]]))
    encoder.to("cuda" if torch.cuda.is_available() else "cpu")
    reader = nn.Linear(LEARNED, tasks[0].traits.shape[1]).to(encoder.series.centre.device)

    def loss() -> Tensor:
        drawn = [tasks[i] for i in rng.integers(len(tasks), size=_GAMES)]
        return _loss(encoder, reader, drawn, rng)

    parameters = [*encoder.parameters(), *reader.parameters()]
    descend(parameters, loss, steps, report, rate=3e-3, decay=0.1)
    return encoder.cpu().eval().requires_grad_(False)


def descend(
    parameters: Iterable[nn.Parameter],
    loss: Callable[[], Tensor],
    steps: int,
    report: Report,
    *,
    rate: float,
    decay: float,
) -> None:
    parameters = list(parameters)
    optimiser = torch.optim.AdamW(parameters, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps + 1, pct_start=0.1, cycle_momentum=False
    )
    for _ in range(steps):
        optimiser.zero_grad()
        torch.autograd.backward(value := loss())
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        schedule.step()
        report(value.item())


def shifted(runs: Windows, encoder: Encoder, size: float, rng: np.random.Generator) -> Windows:
    """Move the features of a whole game by `size` deviations, and each session's by a little more.

    Few real games are trained on, and the network would otherwise learn them by heart.
    """

    def shifts(scale: Tensor) -> np.ndarray:
        own = 0.3 * rng.normal(size=(len(runs) // RUN, len(scale))).repeat(RUN, axis=0)
        return np.asarray(size * (rng.normal(size=len(scale)) + own) * scale.cpu().numpy(), "f4")

    features = runs.features + shifts(encoder.statistics.scale)[:, None]
    return replace(runs, features=features, series=runs.series + shifts(encoder.series.scale))


def _loss(
    encoder: Encoder, reader: nn.Linear, tasks: Sequence[Task], rng: np.random.Generator
) -> Tensor:
    """`reader` names a cheat's traits beside its game's people, as a game's classifier will."""
    parts, judged, patterns, by_hand, traits = [], [], [], [], []
    for task in tasks:
        usual = rng.choice(HUMANS - ODD_HUMANS, _HUMANS // 2, replace=False)
        odd = HUMANS - 1 - rng.choice(ODD_HUMANS, _HUMANS // 2, replace=False)
        families = rng.choice(FAMILIES, _FAMILIES, replace=False)
        chosen = HUMANS + MEMBERS * families[:, None] + rng.permutation(MEMBERS)[:_MEMBERS]
        sessions = np.concatenate([usual, odd, chosen.ravel()])
        runs = task.windows[(RUN * sessions[:, None] + np.arange(RUN)).ravel()]
        parts.append(shifted(runs, encoder, _SHIFT, rng))
        judged.append(task.judged[sessions])
        patterns.append(task.patterns[families].repeat(_MEMBERS))
        by_hand.append(task.by_hand[families].repeat(_MEMBERS))
        traits.append(task.traits[families].repeat(_MEMBERS, axis=0))
    windows = encoder.encode(Windows.join(parts))[:, :LEARNED].view(len(tasks), -1, RUN, LEARNED)
    real, pattern, hand, altered = (
        torch.from_numpy(np.stack(each)).to(windows.device)
        for each in (judged, patterns, by_hand, traits)
    )
    pools = torch.cat([windows, windows.mean(2, keepdim=True)], dim=2)
    humans, cheats = pools[:, :_HUMANS], pools[:, _HUMANS:]
    real_humans, real_cheats = real[:, :_HUMANS], real[:, _HUMANS:]

    def over_pools(losses: Tensor, weights: Tensor) -> Tensor:
        return weighted_mean(0.7 * losses[..., :-1].mean(-1) + 0.3 * losses[..., -1], weights)

    named = real_cheats & (pattern >= 0)
    names = cheats[..., _NAMES].log_softmax(-1)
    wanted = pattern.clamp(0)[..., None, None].expand(*names.shape[:-1], 1)
    accused = softplus(humans[..., :2])  # The few that look most like machines set every threshold.
    loss = _FALSE_ALERT_COST * over_pools((accused + accused.square() / 2).sum(-1), real_humans)
    loss = loss + over_pools(softplus(-cheats[..., MACHINE]), real_cheats)
    loss = loss + 0.7 * over_pools(softplus(-cheats[..., MACRO]), named)
    loss = loss + 0.3 * over_pools(softplus(cheats[..., MACRO]), real_cheats & hand)
    loss = loss - 0.3 * over_pools(names.gather(-1, wanted)[..., 0], named)
    loss = loss + 0.02 * over_pools(humans[..., _FREE].square().sum(-1), real_humans)
    odds = reader(pools - humans[:, : _HUMANS // 2, -1].mean(1)[:, None, None])
    honest, cheating = odds[:, :_HUMANS], odds[:, _HUMANS:]
    right = cheating.masked_fill(~altered[:, :, None], -1e4).logsumexp(-1)
    loss = loss + _FALSE_ALERT_COST * over_pools(softplus(honest.logsumexp(-1)), real_humans)
    loss = loss + 1.5 * over_pools(softplus(cheating.logsumexp(-1)) - right, real_cheats)
    members, real_members = (
        torch.unflatten(x, 1, (_FAMILIES, _MEMBERS)) for x in (cheats, real_cheats)
    )
    loss = loss + 0.4 * _few_shot_loss(members[..., _FREE], humans[..., _FREE], real_members)
    return loss + 0.1 * _cluster_loss(
        members[..., CLUSTER_EMBEDDING].flatten(0, 1), real_members.flatten(0, 1)
    )


def _few_shot_loss(cheats: Tensor, humans: Tensor, real: Tensor) -> Tensor:
    """Each pool should lie nearer to one example of its family than to the others, or to people.

    `cheats` is [games, families, members, pools, D], and `humans` [games, humans, pools, D].
    """
    examples = cheats[:, :, :, -1].roll(1, dims=2).transpose(1, 2)
    people = humans[:, :, -1].mean(1)[:, None, None].expand(-1, _MEMBERS, 1, -1)
    prototypes = torch.cat([examples, people], dim=2)[:, None, :, None]
    odds = (-0.5 * (cheats[..., None, :] - prototypes).square().sum(-1)).log_softmax(-1)
    own = odds[..., :_FAMILIES].diagonal(dim1=1, dim2=4).mean(2).transpose(1, 2)
    return -weighted_mean(own, real & real.roll(1, dims=2))


def _cluster_loss(cheats: Tensor, real: Tensor) -> Tensor:
    """Each pool of [families, members, pools, D] should point where its family's others do."""
    directions = normalize(cheats, dim=-1)
    sessions = directions[:, :, -1] * real[..., None]
    others = normalize(sessions.sum(1, keepdim=True) - sessions, dim=-1)
    cosines = torch.einsum("fmpd,gmd->fgmp", directions, others)
    own = torch.arange(len(cheats), device=cheats.device)[:, None, None].expand(cheats.shape[:3])
    apart = cross_entropy(6 * cosines, own, reduction="none").mean(-1)
    return weighted_mean(apart + 1 - cosines.diagonal().mean(1).T, real)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(1)
