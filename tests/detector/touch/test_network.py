"""The stored graph, which scores, against the torch encoder, which defines it."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from detector.core import serialisation
from detector.errors import FormatError
from detector.points import HUMAN
from detector.touch.features.windows import session_windows
from detector.touch.network.export import encoder_of
from detector.touch.network.model import Model
from detector.touch.packaged import PACKAGED, SHIPPED
from replay.data.simulator import simulate


@pytest.fixture(scope="module")
def windows(simulated):
    return session_windows(simulated(HUMAN, 60) + simulated("swipe-macro", 20))[0]


@pytest.mark.parametrize("name", PACKAGED)
def test_the_graph_computes_what_torch_does(windows, name):
    network = Model.load(PACKAGED[name]).network
    encoder = encoder_of(network.architecture, network.weights)
    taps = replace(windows[:3], paths=np.full_like(windows.paths[:3], np.nan))
    assert len(windows) > 256
    for some in (windows, windows[:1], taps):
        np.testing.assert_allclose(network.encode(some), encoder.encode(some), atol=1e-4)


def test_a_worker_and_a_search_load_no_torch_and_leave_nothing_at_home(touch, tmp_path):
    """ONNX Runtime would keep an identifier and its reports there."""
    fitted = touch.encode_reference(simulate("battle", 20, 1, [HUMAN]))
    code = """
import sys
import streams.commands.search, streams.commands.worker, streams.worker.service
from replay.data.simulator import simulate
from streams.patterns.scorers import load_scorer
from streams.settings import Connection
from threadpoolctl import threadpool_info
scorer = load_scorer(Connection())
reference = scorer.open_reference(sys.stdin.buffer.read())
bots = [each.points for each in simulate("battle", 3, 2, ["tap-macro"])]
heads = scorer.shipped_heads(reference) | {"own": scorer.fit(bots, reference)}
assert scorer.judge(bots, heads, 0.001).reasons(0, 0) and scorer.locate(bots, reference).any()
print("torch" in sys.modules, threadpool_info()[0]["num_threads"])
"""
    unset = ("ORT_", "XDG_", "OMP_", "OPENBLAS_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(unset)}
    environment["HOME"] = str(tmp_path)
    said = subprocess.check_output([sys.executable, "-c", code], env=environment, input=fitted)
    assert said.split() == [b"False", b"1"]
    assert not list(tmp_path.rglob("*onnxruntime*"))


@pytest.mark.parametrize("part", ["graph", "humans.windows"])
def test_a_model_with_a_part_cut_short_is_refused_at_once(tmp_path, part):
    arrays, notes = serialisation.unpack(None, SHIPPED.read_bytes())
    spoilt = serialisation.pack(notes["kind"], arrays | {part: arrays[part][:100]}, notes)
    (tmp_path / "model").write_bytes(spoilt)
    with pytest.raises(FormatError, match="damaged"):
        Model.load(tmp_path / "model")


def test_the_stored_names_of_macros_are_those_that_the_examples_give(touch):
    stored = {name: array for name, array in touch.file.stored.items() if name != "naming"}
    refitted = replace(touch.file, stored=stored).naming
    np.testing.assert_allclose(touch.file.stored["naming"], refitted, 1e-3, 1e-3)
