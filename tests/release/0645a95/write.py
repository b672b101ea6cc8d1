"""Write the fixtures: `write.py HOST:PORT`, with Apache Kafka. It runs only on commit 0645a95."""

# isort: skip_file

import json
import lzma
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np
import simulated
import torch
from deployment import Deployment

from detector.avatar.model import AvatarScorer
from detector.avatar.windows import embed
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.model import TouchScorer
from detector.points import POINT, player_key
from replay import recipe
from streams.lanes import Lane
from streams.patterns.publisher import Publisher

HERE = Path(__file__).parent
MODEL = HERE / "trained.safetensors"


def save(name, content):
    (HERE / f"{name}.msgpack.xz").write_bytes(lzma.compress(msgspec.msgpack.encode(content)))


def make_user_model():
    """Stand in for `tapwatch train`: other weights, completed and saved as it does.

    A model of a few steps will not do, because its own shipped patterns are refused.
    """
    torch.manual_seed(0)
    network = TouchScorer.load().network
    for weights in network.parameters():
        weights *= 1 + 0.02 * torch.randn_like(weights)
    recipe._SHIPPED_HUMANS, recipe._SHIPPED_EXAMPLES = 150, 12
    trained = sorted(player_key(f"player-reference-{number}") for number in range(5))
    notes = {"sets": ["simulated"], "steps": 9000, "seed": 0, "trained": trained, "tuned": []}
    recipe.complete(network, [], 0, notes).save(MODEL)
    return TouchScorer.load(MODEL)


def advance(scorer, heads, points, end):
    """Judge the start of a session. Return its looks, its summary and its state."""
    sessions = scorer.new_sessions()
    slot = sessions.open()
    uploads = Uploads(np.array([slot]), np.array([len(points)]), np.array([end]), points)
    looks = scorer.step(sessions, uploads, heads, DEFAULT_BUDGET)
    return looks, asdict(sessions.summary(slot)), sessions.dump(slot)


def describe(scorer, in_force, play):
    """What one model makes of the pattern topic and of the sessions."""
    sessions = {}
    for each in play:
        looks, summary, _ = advance(scorer, in_force.heads, each.points, True)
        columns = np.flatnonzero((looks.scores > looks.thresholds).any(0))
        sessions[each.session] = summary | {"flagged": [looks.patterns[c] for c in columns]}
    facts = {"model": scorer.model, "reference": in_force.reference, "versions": in_force.versions}
    return facts | {"sessions": sessions}


def open_states(scorer, in_force, play):
    """Sessions that were stored before their first look, and between later ones."""
    for each in play:
        for share in (0.07, 0.55) if each.session.startswith("open") else ():
            sent = simulated.cut(each.points, share)
            _, summary, state = advance(scorer, in_force.heads, each.points[:sent], False)
            yield {"session": each.session, "sent": sent, "summary": summary, "state": state}


def main(broker):
    trained = make_user_model()
    scorers = {Lane.TOUCHES: TouchScorer.load(), Lane.POSITIONS: AvatarScorer.load()}
    play = {lane: simulated.sessions(lane) for lane in Lane}
    with tempfile.TemporaryDirectory() as folder:
        deployment = Deployment(broker, Path(folder), scorers, play)
        save("deployment", deployment.run(trained, HERE / "stores.tar.xz"))

    computed, states, windows = {}, {}, {}
    judges = {str(lane): (lane, scorers[lane]) for lane in Lane}
    for name, (lane, scorer) in (judges | {"trained": (Lane.TOUCHES, trained)}).items():
        with Publisher(deployment.settings.for_lane(lane), scorer) as publisher:
            in_force, reference = publisher.in_force(), publisher.fitter.reference()[1]
        computed[name] = {"humans": scorer.describe_reference(reference)}
        computed[name] |= describe(scorer, in_force, play[lane])
        states[name] = list(open_states(scorer, in_force, play[lane]))
        points = [each.points for each in play[lane]]
        grains = [scorer.network.embed(points)] if lane is Lane.TOUCHES else embed(points)
        windows |= {f"{name}.{number}": each.windows for number, each in enumerate(grains)}
    (HERE / "computed.json").write_text(json.dumps(computed, indent=1) + "\n")
    np.savez_compressed(HERE / "embeddings.npz", **windows)
    save("states", states)
    save("play", {str(lane): [plain(each) for each in play[lane]] for lane in Lane})


def plain(recording):
    columns = {name: recording.points[name].tolist() for name in POINT.names}
    return vars(recording) | {"points": columns}


if __name__ == "__main__":
    main(sys.argv[1])
