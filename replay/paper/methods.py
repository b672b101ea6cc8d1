"""Every method by name: what it is made of, its training, and its weights as a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from detector.core.serialisation import pack, unpack
from detector.errors import FormatError, TapwatchError
from detector.generation.strokes import Rng
from replay.paper import networks
from replay.paper.angles import Angles
from replay.paper.classifier import Method
from replay.paper.finetuning import FineTuned
from replay.paper.learning import (
    BETA,
    RATE,
    Head,
    Report,
    meta_backward,
    new_network,
    optimise,
    plain_backward,
)
from replay.paper.tasks import SWEPT_PATTERNS, Task, few_patterns, many_patterns
from replay.training.tasks import Source

TASKS_A_STEP = 3
"""As many as the paper has known patterns."""
_STEPS_A_GAME = 5
_KIND = "paper method"


@dataclass(frozen=True)
class Recipe:
    network: type[networks.Network]
    head: Head
    meta: bool = False
    patterns: int | None = None
    """How many patterns training knows; None for all that can be generated."""
    rate: float = RATE
    steps: int = 4500
    """For `fcdgame` these take about 18 minutes of one core, near what `tapwatch train` takes."""


_SWEEP = {
    f"fcdgame-{count}-known": Recipe(
        networks.Hierarchical, Head.FRESH, meta=True, patterns=count, steps=300
    )
    for count in range(1, SWEPT_PATTERNS + 1)
}
RECIPES = {
    "fcdgame": Recipe(networks.Hierarchical, Head.FRESH, meta=True),
    "fcdgame-literal": Recipe(networks.Hierarchical, Head.LITERAL, meta=True, rate=BETA),
    "bilstm": Recipe(networks.FlatLstm, Head.KEPT),
    "ablstm": Recipe(networks.AttentiveLstm, Head.KEPT),
    "h-lstm": Recipe(networks.HierarchicalLstm, Head.KEPT),
    "maml": Recipe(networks.FlatLstm, Head.KEPT, meta=True),
    "encdec-ad": Recipe(networks.AutoEncoder, Head.FRESH),
    "fcdgame-meta": Recipe(networks.FlatLstm, Head.FRESH, meta=True),
    "fcdgame-h": Recipe(networks.Hierarchical, Head.FRESH),
    **_SWEEP,
}
BASELINES = (Angles.name, "bilstm", "ablstm", "h-lstm", "maml", "encdec-ad")
ABLATIONS = ("fcdgame-meta", "fcdgame-h")
SWEEP = tuple(_SWEEP)
STEPS = {name: recipe.steps for name, recipe in RECIPES.items()}
NAMES = ("fcdgame", "fcdgame-literal", *BASELINES, *ABLATIONS, *SWEEP)


def train_method(
    name: str,
    sources: Sequence[Source],
    seed: int,
    steps: int | None = None,
    report: Report = lambda _: None,
) -> Method:
    """Train on a GPU where there is one. `angles` has nothing to learn, and reports no step."""
    if name not in NAMES:
        raise TapwatchError(f"no method is called {name!r}; choose from {', '.join(NAMES)}")
    if name == Angles.name:
        return Angles()
    recipe, rng = RECIPES[name], np.random.default_rng(seed)
    steps = steps or recipe.steps
    flat, games = recipe.network.flat, 1 + steps // _STEPS_A_GAME
    if recipe.patterns:
        tasks = few_patterns(sources, recipe.patterns, 3 * games, rng, flat=flat)
    else:
        tasks = many_patterns(sources, games, rng, flat=flat)
    network = new_network(recipe.network, seed)
    optimise(network, lambda: _backward(network, recipe, tasks, rng), steps, recipe.rate, report)
    return FineTuned(name, network, recipe.head)


def _backward(network: networks.Network, recipe: Recipe, tasks: Sequence[Task], rng: Rng) -> Tensor:
    """Every method is shown the same number of excerpts a step; the auto-encoder, the humans."""
    drawn = [tasks[i].draw(rng) for i in rng.integers(len(tasks), size=TASKS_A_STEP)]
    batch = network.take(np.stack(drawn))
    if recipe.meta:
        return meta_backward(network, batch.unbind(), recipe.head)
    cheats, humans = (half.flatten(0, 2) for half in batch.chunk(2, dim=2))
    unlabelled = isinstance(network, networks.AutoEncoder)
    return plain_backward(network, humans if unlabelled else torch.cat([cheats, humans]))


def save_method(method: Method, path: Path) -> None:
    """Write what `train_method` returned as safetensors. A file is never left half written."""
    weights = method.network.state_dict() if isinstance(method, FineTuned) else {}
    arrays = {name: weight.cpu().numpy() for name, weight in weights.items()}
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(pack(_KIND, arrays, {"name": method.name}))
    partial.replace(path)


def load_method(path: Path) -> Method:
    arrays, notes = unpack(_KIND, path.read_bytes())
    name = notes.get("name", "")
    if name == Angles.name:
        return Angles()
    try:
        network = new_network(RECIPES[name].network, 0)
        network.load_state_dict({key: torch.tensor(array) for key, array in arrays.items()})
    except (KeyError, RuntimeError) as error:
        raise FormatError(f"{path}: not the weights of {name!r}; train it again") from error
    return FineTuned(name, network, RECIPES[name].head)
