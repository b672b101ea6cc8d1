"""Each release's models, references, patterns and open sessions go on judging."""

from itertools import product

import numpy as np
import pytest

from detector import Detector
from detector.points import HUMAN
from tests.release import frozen, today
from tests.release.frozen import counts, flagged

REMOVED = {frozen.FIRST: {"retired", "tap-macro"}, frozen.SECOND: {"hasty"}}


@pytest.fixture(
    params=[*product(frozen.LANES, frozen.RELEASES), ("trained", frozen.FIRST)],
    ids=lambda each: f"{each[0]}-{each[1].name}",
)
def model(request):
    return frozen.model(*request.param)


def test_a_model_keeps_the_hash_that_its_reference_and_sessions_name(model):
    assert model.scorer.model == model.then["model"]


def test_a_model_embeds_play_as_it_did_when_its_reference_was_made(model):
    grains = today.embed(model.scorer, [each.points for each in model.play.values()])
    with np.load(model.release / "embeddings.npz") as then:
        assert len(grains) == sum(name.startswith(model.name) for name in then)
        for number, windows in enumerate(grains):
            np.testing.assert_allclose(windows, then[f"{model.name}.{number}"], 1e-3, 1e-3)


def test_the_reference_opens_with_all_its_players(model):
    version, reference = model.fitter.reference()
    assert version == model.then["reference"]
    assert frozen.holds(model.scorer.describe_reference(reference), model.then["humans"])


def test_the_same_versions_are_in_force_and_removed_patterns_stay_out(model):
    assert not model.in_force.refused
    assert frozen.holds(model.in_force.versions, model.then["versions"])
    assert not REMOVED[model.release] & model.in_force.versions.keys()


def test_cheats_are_flagged_by_their_patterns_and_humans_by_none(model):
    for name, recording in model.play.items():
        looks, summary = model.judge(recording.points)
        assert counts(summary).items() <= model.then["sessions"][name].items(), name
        if name in model.humans:
            assert not flagged(looks), name
        elif name in model.caught:
            assert recording.label in flagged(looks), name


def test_a_stored_session_keeps_its_counts(model):
    sessions = model.scorer.new_sessions()
    for each in model.states:
        assert counts(sessions.summary(sessions.load(each["state"]))) == each["summary"]


def test_a_stored_session_goes_on_like_one_that_was_never_stored(model):
    for each in model.states:
        start, rest = np.split(model.play[each["session"]].points, [each["sent"]])
        restored, summary = model.judge(rest, state=each["state"])
        unbroken, whole = model.judge(start, rest)
        assert summary == whole
        assert restored.t.tolist() == unbroken.t.tolist() != []
        assert restored.events.tolist() == unbroken.events.tolist()
        columns = [restored.patterns.index(name) for name in model.then["versions"]]
        for values in ("scores", "thresholds"):
            ours, theirs = (getattr(looks, values)[:, columns] for looks in (restored, unbroken))
            np.testing.assert_allclose(ours, theirs, 1e-3, 1e-2, err_msg=each["session"])
        assert restored.evidence(0, 0)["trajectory"] == unbroken.evidence(0, 0)["trajectory"]


@pytest.mark.parametrize(
    ("writer", "release"),
    [*product(["touches"], frozen.RELEASES), ("trained", frozen.FIRST)],
    ids=frozen.named,
)
def test_the_default_model_takes_over_a_stored_session_with_its_events(writer, release):
    model, heir = frozen.model(writer, release), frozen.Model("touches")
    heir.scorer = today.TouchScorer.load()
    heads = heir.scorer.shipped_heads(None)
    for each in model.states:
        rest = model.play[each["session"]].points[each["sent"] :]
        looks, summary = heir.judge(rest, state=each["state"], heads=heads)
        assert counts(summary).items() <= model.then["sessions"][each["session"]].items()
        assert len(looks.scores)


@pytest.mark.parametrize(("pattern", "before", "after"), [("swiper", 1, 2), ("swipe-macro", 0, 1)])
def test_a_counter_example_stays_cleared(pattern, before, after):
    model = frozen.model("touches")
    _, (blob,) = frozen.catalog().contents(f"touches/pattern/{pattern}", after)
    heads = {str(version): model.fitter.version(pattern, version) for version in (before, after)}
    assert flagged(model.judge(today.unpack_example(blob), heads=heads)[0]) == {str(before)}


@pytest.mark.parametrize(("pattern", "version"), [("path-bot", 1), ("recoil-script", 2)])
def test_a_version_to_roll_back_to_or_to_promote_flags_its_cheat(pattern, version):
    model = frozen.model("touches")
    heads = {pattern: model.fitter.version(pattern, version)}
    assert flagged(model.judge(model.play[pattern].points, heads=heads)[0]) == {pattern}


def test_examples_and_a_negative_that_were_kept_as_sketches_still_teach():
    model, catalog = frozen.model("touches", frozen.SECOND), frozen.catalog(frozen.SECOND)
    examples, _ = catalog.contents("touches/pattern/recoil-script", 1)
    _, negatives = catalog.contents("touches/pattern/swipe-macro", 1)
    plays = [today.unpack_example(blob) for blob in (*examples, *negatives)]
    heads = {name: model.in_force.heads[name] for name in ("recoil-script", "swipe-macro")}
    heads["untaught"] = model.fitter.version("swipe-macro", 0)
    judged = model.scorer.judge(plays, heads, today.DEFAULT_BUDGET)
    passed = dict(zip(judged.patterns, (judged.scores > judged.thresholds).T, strict=True))
    assert passed["recoil-script"][:-1].mean() > 0.5
    assert (passed["untaught"][-1], passed["swipe-macro"][-1]) == (True, False)


def test_the_library_judges_with_a_users_model_file():
    play = frozen.play("touches")
    verdicts = list(Detector(model=frozen.USER_MODEL).scan(play.values()))
    assert verdicts != list(Detector().scan(play.values()))
    accused = {verdict.label for verdict in verdicts if verdict.detections}
    assert "auto-clicker" in accused
    assert HUMAN not in accused
