"""A cheat that drew no alert, from one of its dense group to a live pattern, on simulated play."""

from functools import partial

from playwright.sync_api import expect

from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.data import simulator
from streams.console import scenes
from streams.patterns import versions
from streams.patterns.publisher import Publisher
from tests.streams.console.studio import zigzag
from tests.streams.console.test_patterns import in_force, open_cluster, send


def test_a_dense_group_is_published_and_then_catches_its_cheat(studio, page, monkeypatch):
    drawn, draw = [], scenes.of_session
    monkeypatch.setattr(
        scenes, "of_session", lambda db, row, title: drawn.append(row) or draw(db, row, title)
    )
    rig, scorer = studio.rig, TouchScorer.load()
    with Publisher(rig.settings, scorer) as publisher:
        publisher.publish_reference(simulator.simulate("rookie", 100, 1, [HUMAN]))
        for name in publisher.in_force().versions.keys() - {"tap-macro"}:
            publisher.commit(partial(versions.remove, name=name, shadow=False))
    with rig.worker(scorer) as worker:
        humans = {e.session: e.points for e in simulator.simulate("rookie", 200, 2, [HUMAN])}
        send(rig, worker, humans | {f"quiet-{n}": zigzag(n) for n in range(30)})
        assert rig.alerts() == []
        open_cluster(studio, page)
        expect(page.get_by_text("Ordinary player")).to_be_visible()
        assert drawn[-1].session in humans
        page.get_by_label("Name", exact=True).fill("zigzag")
        page.get_by_label("Reason").fill("it is clockwork")
        for box in page.locator("[name=example]").all()[1:]:
            box.uncheck()
        page.get_by_role("button", name="Try it").click()
        expect(page.locator(".preview")).to_contain_text("as the same cheat: quiet-")
        expect(page.locator(".preview")).to_contain_text("The reference of")
        for box in page.get_by_label("against these objections").all():
            box.check()
        page.get_by_role("button", name="Publish live").click()
        expect(page.get_by_role("status")).to_contain_text("version 1, from 13 example")
        in_force(worker, "zigzag", 1)
        send(rig, worker, {"next": zigzag(40)})
    assert [(each.session, each.pattern) for each in rig.alerts()] == [("next", "zigzag")]
