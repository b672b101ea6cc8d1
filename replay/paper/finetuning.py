"""A trained network as a method: fine-tuned for each pattern, on its examples and the humans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

from detector.core.pooling import Floats
from detector.generation.strokes import Indices, Reals
from detector.points import Points
from replay.paper.classifier import Classifier
from replay.paper.features import describe
from replay.paper.learning import LEAST_SCALE, Head, descend, restored
from replay.paper.networks import Network

CLASSIFIER_STEPS = 100


@dataclass(frozen=True)
class FineTuned:
    name: str
    network: Network
    head: Head
    encoder_steps: int = 0
    """Steps on the whole network, before the classifier's. Tests are then encoded anew."""

    def read(self, sessions: Sequence[Points]) -> Classifier:
        network = self.network
        trajectories = describe(sessions, flat=network.flat)
        excerpts = trajectories.excerpts
        embeddings = network.embed(excerpts)
        start = _line(network) * (self.head is Head.KEPT)

        def decide(examples: Indices, humans: Indices, tests: Indices) -> Reals:
            groups = [embeddings[each] for each in (examples, humans, tests)]
            if self.encoder_steps:
                support = np.concatenate([examples, np.resize(humans, len(examples))])
                batch = network.take(excerpts[support]).flatten(0, 1)
                with restored(network):
                    for _ in range(self.encoder_steps):
                        descend(network, batch, self.head)
                    groups = [network.embed(excerpts[each]) for each in (examples, humans, tests)]
            line = fit_classifier(groups[0], groups[1], start)
            return np.asarray(groups[2] @ line[:-1] + line[-1])

        return Classifier(trajectories.events, decide)


def fit_classifier(cheats: Floats, humans: Floats, start: Reals) -> Reals:
    """Gradient descent on the cross-entropy, in which the two classes weigh the same.

    `start` and the result are weights, then a bias. The steps are taken on centred embeddings of
    unit length, so that one rate suits every network.
    """
    support = np.concatenate([cheats, humans], dtype=np.float64)
    cheating = np.arange(len(support)) < len(cheats)
    shares = 0.5 / np.where(cheating, len(cheats), len(humans))
    centre = shares @ support
    scale = np.sqrt(shares @ np.square(support - centre).sum(1) + LEAST_SCALE**2)
    inputs = np.column_stack([(support - centre) / scale, np.ones(len(support))])
    logits, change = support @ start[:-1] + start[-1], np.zeros(len(start))
    for _ in range(CLASSIFIER_STEPS):
        change += (shares * (cheating - expit(logits + inputs @ change))) @ inputs
    weights = change[:-1] / scale
    line: Reals = start + np.append(weights, change[-1] - centre @ weights)
    return line


def _line(network: Network) -> Reals:
    line = torch.cat([network.classifier.weight[0], network.classifier.bias])
    return np.array(line.tolist(), np.float64)
