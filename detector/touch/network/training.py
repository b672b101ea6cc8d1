"""Episodic meta-training: the encoder learns through the closed-form fit of its heads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, softplus

from detector.core.pooling import Integers
from detector.touch.features.windows import PATH_WIDTH
from detector.touch.network.encoder import IS_CADENCE, KINSHIP, MACHINE, MACRO
from detector.touch.network.model import Network

HUMANS, FAMILIES, MEMBERS, RUN = 56, 10, 5, 3
"""A task's human sessions, its families, each one's sessions, and each session's windows."""
_HUMANS_BELOW, _CHEATS_ABOVE = 3.5, 7.0
"""Where the loss wants scores, in standard deviations of the held-out humans."""


@dataclass(frozen=True)
class Task:
    """One game: `HUMANS` human sessions, then `MEMBERS` sessions of each family."""

    runs: NDArray[np.float16]
    """[sessions, RUN, WINDOW, COLUMNS]"""
    judged: NDArray[np.bool_]
    """[sessions]: false where the session was too short and its run is filler."""
    players: Integers
    """[HUMANS]"""
    mechanical: NDArray[np.bool_]
    """[FAMILIES]: whether the family counts as a machine."""
    macro: NDArray[np.float32]
    """[FAMILIES]: 1 for a macro, 0 where a person chose when and where to touch, else NaN."""
    generic: bool
    """The humans come from many games, as those of the shipped reference do."""


def meta_train(
    tasks: Sequence[Task], steps: int, seed: int, report: Callable[[float], None]
) -> Network:
    """Train on a GPU where there is one. `report` is given each step's loss."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = Network()
    sample = np.concatenate([task.runs[:, 0] for task in tasks[:100]])
    network.encoder.statistics.adapt(torch.from_numpy(sample).float())
    network.to(device)
    groups = [
        {"params": network.encoder.parameters(), "weight_decay": 0.05},
        {"params": network.metric.parameters(), "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [2e-3, 6e-3], total_steps=steps + 1, pct_start=0.1, cycle_momentum=False
    )
    for _ in range(steps):
        loss = _episode_loss(network, tasks[int(rng.integers(len(tasks)))], rng, device)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        report(loss.item())
    return network.cpu().eval().requires_grad_(False)


def _episode_loss(
    network: Network, task: Task, rng: np.random.Generator, device: torch.device
) -> Tensor:
    runs = torch.from_numpy(task.runs).to(device).float()
    runs[..., PATH_WIDTH:-1] += _shifts(network.encoder.statistics.scale, len(runs))
    windows = network.encoder(runs.flatten(0, 1)).unflatten(0, runs.shape[:2])
    pools = torch.cat([windows, windows.mean(1, keepdim=True)], dim=1)
    judged = torch.from_numpy(task.judged).to(device).float()
    humans, cheats = pools[:HUMANS], torch.unflatten(pools[HUMANS:], 0, (FAMILIES, MEMBERS))
    real_humans, real_cheats = judged[:HUMANS], judged[HUMANS:].view(FAMILIES, MEMBERS)

    # The reference and the humans that the heads are tried on are different players.
    order = np.argsort(rng.permutation(HUMANS)[task.players], kind="stable")
    inside, outside = np.split(order, [rng.integers(8, HUMANS - 20)])
    weights = (real_humans[inside, None] + 1e-4) * pools.new_tensor([1] * RUN + [RUN])
    players = len(np.unique(task.players[inside]))
    hidden = IS_CADENCE.to(device) if task.generic else None
    whitening = network.metric(humans[inside].flatten(0, 1), weights.flatten(), players, hidden)

    # Each member in turn leads the examples; the members that are no examples are the queries.
    shots = int(rng.choice([1, 1, 2, 3, 4]))
    turns = torch.arange(MEMBERS, device=device)
    chosen = ((turns - turns[:, None]) % MEMBERS < shots).float()
    examples = chosen * real_cheats[:, None]
    offsets = examples @ whitening.standardise(cheats[:, :, -1]) / shots
    aims = whitening.aim(offsets, shots).flatten(0, 1)
    strangers = whitening.score(whitening(humans[outside]), aims)
    members = whitening.score(whitening(cheats), aims).unflatten(-1, (FAMILIES, MEMBERS))
    members = members.diagonal(dim1=0, dim2=3).permute(3, 2, 0, 1)
    queries = (1 - chosen) * real_cheats[:, None] * (examples.sum(2, keepdim=True) > 0)

    false_alerts = softplus(2 * (strangers - _HUMANS_BELOW)).mean((1, 2))
    misses = softplus(0.7 * (_CHEATS_ABOVE - members)).log1p()
    loss = 4 * _mean(false_alerts, real_humans[outside])
    loss = loss + _mean(0.3 * misses[..., :-1].mean(-1) + 0.7 * misses[..., -1], queries)
    loss = loss + 0.3 * _mean(strangers.square().mean((1, 2)), real_humans[outside]).log().square()

    mechanical = torch.from_numpy(task.mechanical).to(device)[:, None] * real_cheats
    macro = torch.from_numpy(task.macro).to(device)[:, None]
    for dimension, are, are_not in (
        (MACHINE, mechanical, 0 * real_cheats),
        (MACRO, (macro == 1) * real_cheats, (macro == 0) * real_cheats),
    ):
        odds, negatives = windows[..., dimension], torch.cat([real_humans, are_not.flatten()])
        loss = loss + 1.5 * _mean(softplus(odds).mean(-1), negatives)
        loss = loss + 0.5 * _mean(softplus(-odds[HUMANS:]).mean(-1), are.flatten())
    return loss + 0.15 * _kinship_loss(cheats[..., KINSHIP], mechanical)


def _shifts(scale: Tensor, sessions: int) -> Tensor:
    """Move the features of the whole game, and a little those of each session.

    Few real games and players are trained on, and the network would learn them by heart.
    """
    seen = ~IS_CADENCE[-len(scale) :].to(scale.device)
    noise = 0.2 * torch.randn(len(scale)) + 0.07 * torch.randn(sessions, 1, 1, len(scale))
    return noise.to(scale.device) * scale * seen


def _kinship_loss(cheats: Tensor, real: Tensor) -> Tensor:
    """Each pool of [FAMILIES, MEMBERS, pools, D] should point where its family's others do."""
    directions = normalize(cheats, dim=-1)
    sessions = directions[:, :, -1] * real[..., None]
    others = normalize(sessions.sum(1, keepdim=True) - sessions, dim=-1)
    cosines = torch.einsum("fmpd,gmd->fgmp", directions, others)
    own = torch.arange(FAMILIES, device=cheats.device)[:, None, None].expand(cheats.shape[:3])
    apart = cross_entropy(6 * cosines, own, reduction="none").mean(-1)
    return _mean(apart + 1 - cosines.diagonal().mean(1).T, real)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(1)
