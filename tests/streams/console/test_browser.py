"""The console in Chromium, with a real worker and the real detectors, on simulated play."""

import numpy as np
from playwright.sync_api import expect

from detector.avatar.scorer import AvatarScorer
from detector.points import HUMAN, POINT, Action, Recording
from detector.touch.scorer import TouchScorer
from replay.data import arena, simulator
from streams.lanes import Lane
from streams.messages import encode_message
from streams.patterns.publisher import Publisher

HOSTILE = "<img src=x onerror=alert(1)>\"'{{7*7}}/../?&#\u202e"


def unknown_cheat(seed):
    """One zigzag, again and again, like clockwork. No simulated cheat is like it."""
    rng, steps, strokes = np.random.default_rng(seed), np.arange(5), np.arange(60)
    points = np.zeros((len(strokes), len(steps)), POINT)
    points["t"] = strokes[:, None] * rng.integers(2400, 2500) + steps * 400
    points["x"] = rng.integers(300, 340) + steps * 150
    points["y"] = rng.integers(400, 440) + steps % 2 * 200
    points["action"] = [Action.DOWN, *[Action.MOVE] * 3, Action.UP]
    return points.ravel()


def send(rig, worker, sessions):
    for session, points in sessions.items():
        rig.send(
            session, encode_message(points[:3000], player=session, segment="build-1", end=True)
        )
    rig.settle(worker)


def ordinary(count, seed):
    return {
        each.session: each.points for each in simulator.simulate("rookie", count, seed, [HUMAN])
    }


def in_force(worker, name, version):
    worker.wait_until(lambda: worker.watcher.versions.get(name) == version, f"{name} {version}")


def flagged(rig, pattern):
    return {each.session for each in rig.alerts() if each.pattern == pattern}


def test_an_unknown_cheat_ends_up_alerted_under_the_name_that_a_reviewer_gave(
    any_rig, page, address
):
    rig, scorer = any_rig, TouchScorer.load()
    with Publisher(rig.settings, scorer) as publisher:
        publisher.publish_reference(simulator.simulate("rookie", 300, 1, [HUMAN]))
    with rig.worker(scorer) as worker:
        page.goto(address)
        expect(page.locator("#alerts")).to_contain_text("No alerts")
        send(rig, worker, ordinary(48, 2) | {f"{HOSTILE}{n}": unknown_cheat(n) for n in range(12)})
        assert len(flagged(rig, "anomaly")) >= 12
        page.get_by_role("link", name="anomaly", exact=True).first.wait_for()  # With no reload.
        page.reload()
        page.locator("a.cluster").first.click()

        expect(page.get_by_text("Ordinary player")).to_be_visible()
        page.get_by_label("Reason").fill(HOSTILE)
        page.get_by_label("Name").fill("<script>alert(1)</script>")
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_role("alert")).to_contain_text("'<script>alert(1)</script>' cannot name")
        page.get_by_label("Name").fill("zigzag bot")
        page.get_by_role("button", name="Try it").click()
        expect(page.locator("#preview")).to_contain_text("The reference of")
        page.get_by_role("button", name="Publish in shadow").click()
        expect(page.locator("#clusters")).to_contain_text("published as zigzag bot")
        in_force(worker, "trial/zigzag bot", 1)
        send(rig, worker, {"on-trial": unknown_cheat(20)})
        expect(page.locator("#alerts")).to_contain_text("shadow: trial")
        assert not flagged(rig, "zigzag bot")

        page.get_by_role("link", name="Patterns").click()
        row = page.locator(".patterns tr", has_text="zigzag bot")
        row.get_by_text("Change").click()
        row.get_by_label("Reason").fill("it did well")
        row.get_by_role("button", name="Promote").click()
        expect(row).to_contain_text("live")
        expect(page.locator("#segments")).to_contain_text(HOSTILE[:-1])
        in_force(worker, "zigzag bot", 1)
        row.get_by_role("link").click()
        send(rig, worker, ordinary(12, 3) | {f"next-{n}": unknown_cheat(30 + n) for n in range(3)})
        assert flagged(rig, "zigzag bot") == {"next-0", "next-1", "next-2"}
        expect(page.locator("#alerts").get_by_role("link", name="zigzag bot")).to_have_count(3)

        page.locator("#alerts tr", has_text="next-0").get_by_role("link").first.click()
        expect(page.get_by_text("Pattern's example")).to_have_count(2)
        page.get_by_label("Position in time").fill("0.5")
        expect(page.locator("figure").first.locator("g.future").first).to_be_attached()
        page.get_by_role("button", name="Play").click()
        expect(page.locator("g.future")).to_have_count(0)

        page.get_by_role("link", name="Players").click()
        page.get_by_role("link", name="onerror").first.click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(HOSTILE[:-1] + "\\u202e")
        page.get_by_label("Reason").fill("a switch device")
        page.get_by_role("button", name="Exempt").click()
        expect(page.get_by_role("status").last).to_contain_text("Exempt until")
        with page.expect_download() as saved:
            page.get_by_role("link", name="Save their case").click()
        case = saved.value.path().read_text()
        assert "&lt;img src=x" in case
        assert "<img" not in case


def test_an_avatars_alert_is_drawn_and_once_marked_wrong_is_not_raised_again(
    any_rig, page, address
):
    rig, scorer, rng = any_rig, AvatarScorer.load(), np.random.default_rng(0)
    rig.settings = rig.settings.for_lane(Lane.POSITIONS)

    def play(label):
        return arena.play(label, 120, rng, tick_ms=100)

    with Publisher(rig.settings, scorer) as publisher:
        publisher.publish_reference(
            Recording(str(n), str(n), HUMAN, play(HUMAN)) for n in range(60)
        )
        publisher.publish_pattern("runner", [play(arena.BOTS[0]) for _ in range(5)])
    with rig.worker(scorer) as worker:
        send(rig, worker, {"honest": play(HUMAN), "suspect": (suspect := play(arena.BOTS[0]))})
        page.goto(address)
        page.get_by_role("link", name="runner").click()
        expect(page.get_by_text("from above")).to_have_count(4)
        page.get_by_label("Reason").fill("a speed runner")
        page.get_by_role("button", name="Mark as wrong").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("retracted")
        in_force(worker, "runner", 2)
        alert, retraction = rig.alerts()
        send(rig, worker, {"again": suspect[suspect["t"] <= alert.t]})
    assert (retraction.kind, retraction.id) == ("retraction", alert.id)
    assert flagged(rig, "runner") == {"suspect"}
