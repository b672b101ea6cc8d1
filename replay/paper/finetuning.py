"""A trained network as a method: fine-tuned in each episode, on the examples and K humans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from detector.points import Points
from replay.data.strokes import Indices, Reals
from replay.evaluation.method import Against
from replay.paper.episodes import episodes
from replay.paper.features import describe
from replay.paper.learning import LEAST_SCALE, Head, descend, restored
from replay.paper.networks import Network

CLASSIFIER_STEPS = 100
_TIE = 0.01
"""A logit this small is rounding, as when all sessions are taps and so look alike."""


@dataclass(frozen=True)
class FineTuned:
    name: str
    network: Network
    head: Head
    encoder_steps: int = 0
    """Steps on the whole network, before the classifier's. Tests are then encoded anew."""

    def read(self, sessions: Sequence[Points]) -> Against:
        network = self.network
        trajectories = describe(sessions, flat=network.flat)
        excerpts = trajectories.excerpts
        embeddings = network.embed(excerpts)
        start = _line(network) * (self.head is Head.KEPT)

        def classify(examples: Indices, humans: Indices, tests: Indices) -> NDArray[np.bool_]:
            support = np.concatenate([examples, humans])
            taught, tested = embeddings[support], embeddings[tests]
            if self.encoder_steps:
                batch = network.take(excerpts[support]).flatten(0, 1)
                with restored(network):
                    for _ in range(self.encoder_steps):
                        descend(network, batch, self.head)
                    taught, tested = map(network.embed, (excerpts[support], excerpts[tests]))
            line = fit_classifier(taught, start)
            return np.asarray(tested @ line[:-1] + line[-1] > _TIE, np.bool_)

        return episodes(trajectories.events, classify)


def fit_classifier(support: NDArray[np.float32], start: Reals) -> Reals:
    """Gradient descent on the cross-entropy of cheats, then as many humans.

    `start` and the result are weights, then a bias. The steps are taken on centred embeddings of
    unit length, so that one rate suits every network.
    """
    centre = support.mean(0, dtype=np.float64)
    scale = np.sqrt(np.square(support - centre).sum(1).mean() + LEAST_SCALE**2)
    inputs = np.column_stack([(support - centre) / scale, np.ones(len(support))])
    cheating = np.arange(len(support)) < len(support) // 2
    logits, change = support @ start[:-1] + start[-1], np.zeros(len(start))
    for _ in range(CLASSIFIER_STEPS):
        change += (cheating - expit(logits + inputs @ change)) @ inputs / len(support)
    weights = change[:-1] / scale
    line: Reals = start + np.append(weights, change[-1] - centre @ weights)
    return line


def _line(network: Network) -> Reals:
    line = torch.cat([network.classifier.weight[0], network.classifier.bias])
    return np.array(line.tolist(), np.float64)
