"""How the networks learn: by MAML across patterns, or by plain gradient descent."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from replay.paper.networks import Network, best_device, labels_of

ALPHA, BETA = 0.001, 0.01
"""The paper's rates: of a task's own update, and of the meta learner's."""
RATE = 0.004
"""Adam's, which learns faster than at `BETA`."""

LEAST_SCALE = 0.01
"""Embeddings that differ by less than this are not stretched further apart."""
_CLASSIFIER_RATE = 8.0

Report = Callable[[float], None]
"""Is given each step's loss."""


class Head(Enum):
    """Where a task's classifier comes from."""

    FRESH = auto()
    """It starts from zero, in meta-training as in fine-tuning."""
    KEPT = auto()
    """It starts from the trained one."""
    LITERAL = auto()
    """In meta-training it is the trained one, moved at rate `ALPHA` only; in fine-tuning, fresh."""


def new_network(kind: type[Network], seed: int) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return kind().to(best_device())


def optimise(
    network: Network, backward: Callable[[], Tensor], steps: int, rate: float, report: Report
) -> None:
    """Take `steps` of Adam. `backward` leaves a batch's gradients, and returns its loss."""
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    for step in range(steps):
        warmth = min(10 * (step + 1) / steps, 1.0)
        optimiser.param_groups[0]["lr"] = rate * warmth * (1 - step / steps)
        optimiser.zero_grad()
        loss = backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        report(loss.item())


def plain_backward(network: Network, batch: Tensor) -> Tensor:
    loss = network.loss(batch)
    torch.autograd.backward(loss)
    return loss.detach()


def meta_backward(network: Network, tasks: Sequence[Tensor], head: Head) -> Tensor:
    """MAML: sum each task's gradient, taken after a step on its support set.

    It is first-order in that step, and exact through the classifier's own.
    """
    losses = []
    for task in tasks:
        with restored(network):
            descend(network, task[0], head)
            support, query = network(task.flatten(0, 1)).chunk(2)
            loss = _query_loss(network, support, query, head)
            if head is not Head.LITERAL:
                loss = (loss + _query_loss(network, query, support, head)) / 2
            torch.autograd.backward(loss)
        losses.append(loss.detach())
    return torch.stack(losses).mean()


def _query_loss(network: Network, support: Tensor, query: Tensor, head: Head) -> Tensor:
    """The loss on embeddings [batch, width], after the classifier's step on the support set."""
    before, logits = network.classifier(torch.cat([support, query]))[:, 0].chunk(2)
    if head is Head.FRESH:
        before, logits = torch.zeros_like(before), torch.zeros_like(logits)
    if head is not Head.LITERAL:
        centre = support.mean(0)
        variance = (support - centre).square().sum(1).mean() + LEAST_SCALE**2
        weights = (labels_of(before) - before.sigmoid()) @ (support - centre) / len(support)
        logits = logits + _CLASSIFIER_RATE * (query - centre) @ weights / variance
    return binary_cross_entropy_with_logits(logits, labels_of(logits))


def descend(network: Network, support: Tensor, head: Head) -> None:
    """One step of rate `ALPHA` on every weight."""
    weights, embeddings = list(network.parameters()), network(support)
    loss = _query_loss(network, embeddings, embeddings, head)
    gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
    with torch.no_grad():
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.sub_(gradient, alpha=ALPHA)


@contextmanager
def restored(network: Network) -> Iterator[None]:
    """Put the weights back afterwards, and keep their gradients."""
    saved = [weight.detach().clone() for weight in network.parameters()]
    try:
        yield
    finally:
        with torch.no_grad():
            for weight, value in zip(network.parameters(), saved, strict=True):
                weight.copy_(value)
