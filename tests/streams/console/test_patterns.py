"""Evidence and patterns in Chromium, with a real worker and detectors, on simulated play."""

import re
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from detector.avatar.scorer import AvatarScorer
from detector.points import HUMAN, POINT, Action, Recording
from detector.touch.scorer import TouchScorer
from replay.data import arena, simulator
from streams.lanes import Lane
from streams.messages import encode_message
from streams.patterns import versions
from streams.patterns.catalog import read_catalog
from streams.patterns.publisher import Publisher
from tests.streams.console.studio import HOSTILE, zigzag
from tests.streams.rig import eventually


def send(rig, worker, sessions, player=None):
    for name, points in sessions.items():
        rig.send(name, encode_message(points[:3000], player=player or name, end=True))
    rig.settle(worker)


def in_force(worker, name, version):
    worker.wait_until(lambda: worker.watcher.versions.get(name) == version, f"{name} {version}")


def pointer(studio, name):
    found = read_catalog(studio.rig.settings).pointers[f"touches/pattern/{name}"]
    return found.live, found.trial


def change(page, name, button, state="live"):
    """Ask for a change of a pattern, and return its row."""
    row = page.locator(".patterns tr", has_text=name).filter(
        has=page.locator(".tag", has_text=state)
    )
    row.get_by_role("button", name=button).first.click()
    return row


def go_ahead(row):
    row.get_by_label("Reason").fill("a reason")
    for box in row.get_by_label("against these objections").all():
        box.check()
    row.locator(".preview button").click()


@pytest.fixture(scope="module")
def scorer():
    return TouchScorer.load()


@pytest.fixture(scope="module")
def worker(studio, scorer):
    """It has seen ordinary players, and thirty of one unknown cheat."""
    with Publisher(studio.rig.settings, scorer) as publisher:
        publisher.publish_reference(simulator.simulate("rookie", 300, 1, [HUMAN]))
        for name in ("auto-clicker", "swipe-macro"):  # A shipped pattern must not name the cheat.
            publisher.commit(partial(versions.remove, name=name, shadow=False))
    with studio.rig.worker(scorer) as worker:
        humans = {e.session: e.points for e in simulator.simulate("rookie", 60, 2, [HUMAN])}
        send(studio.rig, worker, humans | {f"{HOSTILE}{n}": zigzag(n) for n in range(30)})
        yield worker


def open_cluster(studio, page):
    page.goto(f"{studio.address}clusters")
    page.locator("a.cluster", has_text="30 sessions").click()


def test_only_what_was_tried_is_published_and_a_trial_is_never_shown_as_live(studio, worker, page):
    open_cluster(studio, page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("unknown")
    expect(page.locator("#members_list tbody tr")).to_have_count(25)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#members_list tbody tr")).to_have_count(5)

    def try_as(name):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_role("button", name="Try it").click()

    page.get_by_label("Reason").fill(HOSTILE)
    try_as("<script>alert(1)</script>")
    expect(page.get_by_role("alert")).to_contain_text("'<script>alert(1)</script>' cannot name")
    try_as("zigzag bot")
    expect(page.locator(".preview")).to_contain_text("The reference of")
    page.locator("[name=example]").last.uncheck()
    expect(page.locator(".preview")).to_have_count(0)
    try_as("zigzag bot")
    expect(page.locator(".preview")).to_be_visible()
    page.locator("[name=name]").evaluate("field => { field.value = 'untried' }")
    page.get_by_role("button", name="Publish live").click()
    expect(page.get_by_role("alert")).to_contain_text("try them again")
    try_as("zigzag bot")
    page.get_by_role("button", name="Publish in shadow").click()
    expect(page.locator(".patterns tr", has_text="zigzag bot")).to_contain_text("accuses nobody")

    open_cluster(studio, page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("on trial in shadow as zigzag bot")
    try_as("Zigzag  Bot")
    expect(page.get_by_role("alert")).to_contain_text("zigzag bot")
    page.get_by_label("Reason").fill("it did well")
    try_as("zigzag bot")
    page.get_by_role("button", name="Publish live").click()
    expect(page.get_by_role("alert")).to_contain_text("would replace a version of zigzag bot")
    for label in ("Replace the examples", "against these objections"):
        for box in page.get_by_label(label).all():
            box.check()
    page.get_by_role("button", name="Publish live").click()
    expect(page.get_by_role("status")).to_contain_text("Published zigzag bot")
    assert pointer(studio, "zigzag bot") == (2, None)
    in_force(worker, "zigzag bot", 2)
    send(studio.rig, worker, {"next": zigzag(40)})
    assert [each.pattern for each in studio.rig.alerts() if each.session == "next"] == [
        "zigzag bot"
    ]


def test_a_second_rollback_is_refused_and_a_removal_can_be_undone(studio, scorer, new_page):
    examples = [e.points for e in simulator.simulate("rookie", 12, 5, [simulator.KNOWN[0]])]
    with Publisher(studio.rig.settings, scorer) as publisher:
        for some in (examples[:4], examples[4:8]):
            publisher.publish_pattern("raced", some)
        draft = publisher.draft("raced", examples[8:])
        publisher.commit(partial(versions.publish, draft=draft, shadow=True))
    eventually(lambda: "Promote version 3" in studio.get("patterns")[1])
    first, second = new_page(), new_page()
    rows = []
    for page in (first, second):
        page.goto(f"{studio.address}patterns")
        rows.append(change(page, "raced", "Roll back version 2"))
        expect(rows[-1]).to_contain_text(re.compile("back at version 1.*Alerts retracted: 0"))
    go_ahead(rows[0])
    expect(first.get_by_role("status")).to_contain_text("back at version 1")
    go_ahead(rows[1])
    expect(second.get_by_role("alert")).to_contain_text("someone else has changed")
    assert pointer(studio, "raced") == (1, 3)

    for button, state, said, after in (
        ("Remove", "live", "Removed raced.", (None, 3)),
        ("Restore version 1", "shadow", "raced is live", (1, 3)),
        ("Drop", "shadow", "from shadow", (1, None)),
        ("Restore version 3 in shadow", "live", "is in shadow", (1, 3)),
        ("Promote version 3", "shadow", "live, at version 3", (3, None)),
    ):
        go_ahead(change(second, "raced", button, state))
        expect(second.get_by_role("status")).to_contain_text(said)
        assert pointer(studio, "raced") == after


def test_evidence_is_drawn_on_the_axes_of_ordinary_play_and_says_it_is_an_excerpt(
    studio, worker, page
):
    taps = np.zeros(600, POINT)
    taps["t"], taps["x"], taps["y"] = np.arange(600) * 100, 500, 400 + np.arange(600) // 2 % 2 * 10
    taps["action"] = [Action.DOWN, Action.UP] * 300
    send(studio.rig, worker, {"tapper": taps})
    studio.await_case("tapper")
    page.goto(studio.page_of("tapper"))
    suspect, ordinary = page.locator("figure").all()[:2]
    expect(suspect).to_contain_text(re.compile(r"an excerpt: events \d+ to \d+ of 300"))
    expect(ordinary).to_contain_text("Ordinary player")
    assert (
        suspect.locator("text").all_text_contents() == ordinary.locator("text").all_text_contents()
    )
    assert suspect.locator(".dots").get_attribute("d").count("M") == 299

    def heights(figure):
        starts = figure.locator(".start").evaluate_all("all => all.map(each => each.getBBox().y)")
        return np.ptp(starts)

    assert heights(suspect) < heights(ordinary) / 10  # Ten pixels stay small.
    page.get_by_label("Position in time").fill("0.01")
    expect(ordinary.locator("g.future").first).to_be_attached()
    page.get_by_role("button", name="Play").click()
    expect(page.locator("g.future")).to_have_count(0)


def test_an_appeal_file_holds_no_note_name_or_threshold_and_the_internal_one_does(
    studio, scorer, worker, page
):
    cheats = [e.points for e in simulator.simulate("rookie", 7, 6, [simulator.KNOWN[1]])]
    with Publisher(studio.rig.settings, scorer) as publisher:
        publisher.publish_pattern("private", cheats, reason="secret: like the other player")
    in_force(worker, "private", 1)
    send(studio.rig, worker, {f"appeal-{n}": cheats[n] for n in range(3)}, player=HOSTILE)
    eventually(lambda: len(studio.api("alerts?pattern=private")[1]["items"]) >= 2)
    raised = [each for each in studio.rig.alerts() if each.player == HOSTILE]
    studio.await_case(HOSTILE, alerts=len(raised))
    page.goto(studio.page_of(HOSTILE))
    page.get_by_label("Reason").fill("secret: a verdict")
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("status")).to_contain_text("Cleared")
    page.goto(studio.page_of(HOSTILE))
    page.get_by_role("link", name="Exempt or export").click()
    page.get_by_label("Reason").fill("secret: a diagnosis")
    page.get_by_role("button", name="Exempt").click()
    expect(page.get_by_role("status")).to_contain_text("is exempt")

    def saved(link):
        with page.expect_download() as download:
            page.get_by_role("link", name=link).click()
        return download.value.path().read_text()

    appeal, internal = saved("Save the appeal file"), saved("Save the internal file")
    notes = ("secret: like the other player", "secret: a verdict", "secret: a diagnosis")
    for private in (*notes, "first-reviewer", f"threshold of {round(raised[0].threshold, 2)}"):
        assert private in internal
    words = re.sub(r"<svg.*?</svg>", "", appeal, flags=re.S)
    assert not re.search("secret|reviewer|threshold|score", words, re.I)
    assert all(each.id in appeal for each in raised)
    assert "&lt;img src=x" in appeal
    assert "<img" not in appeal + internal


def test_a_macro_cut_into_sessions_too_short_to_judge_opens_a_case_and_a_person_does_not(
    studio, worker, page
):
    rng = np.random.default_rng(1)
    for player, label in (("brief-human", HUMAN), ("brief-macro", "auto-clicker")):
        parts = (simulator.play(label, 10, rng).points(typed=True) for _ in range(60))
        send(studio.rig, worker, {f"{player}-{n}": each for n, each in enumerate(parts)}, player)
    case = studio.await_case("brief-macro", alerts=0)
    assert (case["evidence"]["alerts"], studio.changes("brief-human")) == (0, [])
    page.goto(studio.page_of("brief-macro"))
    expect(page.locator("figure").first).to_contain_text("short sessions")


def test_an_avatars_alert_is_drawn_and_marking_it_wrong_clears_its_case(studio, page):
    rig, scorer, rng = studio.rig, AvatarScorer.load(), np.random.default_rng(0)
    touches, rig.settings = rig.settings, rig.settings.for_lane(Lane.POSITIONS)

    def play(label):
        return arena.play(label, 120, rng, tick_ms=100)

    try:
        with Publisher(rig.settings, scorer) as publisher:
            humans = (Recording(str(n), str(n), HUMAN, play(HUMAN)) for n in range(60))
            publisher.publish_reference(humans)
            publisher.publish_pattern("runner", [play(arena.BOTS[0]) for _ in range(5)])
        with rig.worker(scorer, state_dir=touches.state_dir.with_name("avatars")) as worker:
            send(rig, worker, {"honest": play(HUMAN)})
            send(rig, worker, {"suspect": play(arena.BOTS[0])})
    finally:
        rig.settings = touches
    studio.await_case("suspect")
    page.goto(f"{studio.address}alerts?lane=positions")
    page.get_by_role("link", name="runner").click()
    expect(page.get_by_text("from above")).to_have_count(3)
    page.get_by_label("Reason").fill("a speed runner")
    page.get_by_role("button", name="Mark as wrong").click()
    expect(page.get_by_role("status")).to_contain_text("Alerts retracted: 1")
    assert studio.changes("suspect")[-1].action == "cleared"
