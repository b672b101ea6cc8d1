"""Write the fixtures: `write.py HOST:PORT`, with Apache Kafka. It runs only on commit 5b2b440."""

# isort: skip_file

import json
import lzma
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np
from deployment import Deployment

from detector.avatar.scorer import AvatarScorer
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.touch.scorer import TouchScorer
from streams.lanes import Lane
from streams.patterns.publisher import Publisher
from streams.worker import outbox
from tests.release import frozen, today

HERE = Path(__file__).parent


def save(name, content):
    (HERE / f"{name}.msgpack.xz").write_bytes(lzma.compress(msgspec.msgpack.encode(content)))


def open_state(model, session, sent):
    """The session as it is stored after its first `sent` points."""
    sessions = model.scorer.new_sessions()
    uploads = Uploads.of([model.play[session].points[:sent]], [slot := sessions.open()], False)
    model.scorer.step(sessions, uploads, model.in_force.heads, DEFAULT_BUDGET)
    stored = {"summary": asdict(sessions.summary(slot)), "state": sessions.dump(slot)}
    return {"session": session, "sent": sent} | stored


def describe(model, reference):
    """What one model makes of the pattern topic and of the sessions."""
    sessions = {}
    for name, each in model.play.items():
        looks, summary = model.judge(each.points)
        sessions[name] = asdict(summary) | {"flagged": sorted(frozen.flagged(looks))}
    return {
        "model": model.scorer.model,
        "humans": model.scorer.describe_reference(reference),
        "reference": model.in_force.reference,
        "versions": model.in_force.versions,
        "sessions": sessions,
    }


def main(broker):
    outbox._SUMMARY_SECONDS = 0  # So that a summary is on its topic once its input has been read.
    scorers = {Lane.TOUCHES: TouchScorer.load(), Lane.POSITIONS: AvatarScorer.load()}
    with tempfile.TemporaryDirectory() as folder:
        deployment = Deployment(broker, Path(folder), scorers)
        save("deployment", deployment.run(HERE))

    computed, states, windows = {}, {}, {}
    for lane, scorer in scorers.items():
        model = frozen.Model(str(lane))
        with Publisher(deployment.settings.for_lane(lane), scorer) as publisher:
            model.scorer, model.in_force = scorer, publisher.in_force()
            computed[model.name] = describe(model, publisher.fitter.reference()[1])
        states[model.name] = [open_state(model, e["session"], e["sent"]) for e in model.states]
        grains = today.embed(scorer, [each.points for each in model.play.values()])
        windows |= {f"{lane}.{number}": each for number, each in enumerate(grains)}
    (HERE / "computed.json").write_text(json.dumps(computed) + "\n")
    save("states", states)
    np.savez_compressed(HERE / "embeddings.npz", **windows)


if __name__ == "__main__":
    main(sys.argv[1])
