"""Working through cases in Chromium, on Apache Kafka."""

import time

import numpy as np
import pytest
from playwright.sync_api import expect

from detector.recording.tracker import track_whole
from replay.data.playbacks import Tool
from replay.data.simulator import play
from streams.base.clock import now
from streams.console import state
from streams.patterns.catalog import Follower
from tests.streams.console.studio import HOSTILE
from tests.streams.history.records import NOW, alert, summary


def test_the_queue_is_worked_from_the_keyboard(studio, page):
    for name, score in (("keys-weak", 8.5), ("keys-strong", 30.0), (f"keys-{HOSTILE}", 10.0)):
        studio.accuse(name, score=score)
    page.goto(studio.address)
    page.keyboard.type("/keys-*\n")
    page.wait_for_url("**q=keys*")
    page.keyboard.type("jjkc")
    heading = page.get_by_role("heading", level=1)
    expect(heading).to_contain_text("keys-strong")
    expect(heading).to_contain_text("claimed by you")
    page.wait_for_load_state()
    page.keyboard.type("ya macro\n")
    expect(page.get_by_role("status")).to_have_text("Confirmed: keys-strong.")
    expect(heading).to_contain_text(HOSTILE[:-1] + "\\u202e")
    page.keyboard.type("s")
    expect(heading).to_contain_text("keys-weak")
    page.wait_for_load_state()
    page.keyboard.type("xa fast player\n")
    expect(page.get_by_role("status")).to_have_text("Cleared: keys-weak. Alerts retracted: 1.")
    decided = [(each.action, each.author, each.reason) for each in studio.changes("keys-strong")]
    assert decided[1:] == [
        ("claimed", "first-reviewer", ""),
        ("confirmed", "first-reviewer", "a macro"),
    ]
    page.goto(f"{studio.address}overview")
    expect(page.locator("#list tr", has_text="heavy")).to_contain_text("50% 9% to 91%, of 2")


def test_a_second_reviewer_is_told_refused_and_keeps_their_text(studio, new_page):
    studio.accuse("raced")
    first, second = new_page(), new_page()
    for page, reason in ((first, "a macro"), (second, "it looks human to me")):
        page.goto(studio.page_of("raced"))
        page.get_by_label("Reason").fill(reason)
    first.get_by_role("button", name="Confirm").click()
    expect(second.locator("#news")).to_contain_text("confirmed by first-reviewer")
    second.get_by_role("button", name="Clear and retract 1 alert").click()
    expect(second.get_by_role("alert")).to_contain_text("since you looked")
    expect(second.get_by_role("heading", level=1)).to_contain_text("confirmed")
    expect(second.get_by_label("Reason")).to_have_value("it looks human to me")
    assert [each.action for each in studio.changes("raced")] == ["opened", "confirmed"]


def test_back_and_reload_repeat_nothing_and_a_refused_form_keeps_its_text(studio, page):
    studio.accuse("forms")
    page.goto(f"{studio.address}player?name=forms")
    page.get_by_label("Days").fill("30")
    page.get_by_role("button", name="Exempt forms").click()
    expect(page.get_by_role("alert")).to_contain_text("give a reason")
    expect(page.get_by_label("Days")).to_have_value("30")
    page.get_by_label("Reason").fill("a switch device")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("forms is exempt until")
    page.reload()
    expect(page.get_by_role("status")).to_have_count(0)
    page.get_by_label("Reason").fill("it was a macro")
    page.get_by_role("button", name="End the exemption").click()
    expect(page.get_by_role("status")).to_contain_text("has ended")
    page.get_by_role("link", name="Players").click()
    page.get_by_label("Exemptions").select_option("ended")
    expect(page.locator("#exempt_list")).to_contain_text("forms")
    page.go_back()
    page.go_back()
    history = page.locator("#history_list tbody tr")
    expect(history).to_contain_text(["it was a macro", "a switch device"])
    expect(page.get_by_role("status")).to_have_count(0)


def test_an_exemption_is_not_made_over_one_that_the_page_did_not_show(studio, new_page):
    studio.accuse("twice")
    pages = new_page(), new_page()
    for page, days in zip(pages, ("3000", "1"), strict=True):
        page.goto(f"{studio.address}player?name=twice")
        page.get_by_label("Reason").fill(f"for {days} days")
        page.get_by_label("Days").fill(days)
    for page, role in zip(pages, ("status", "alert"), strict=True):
        page.get_by_role("button", name="Exempt twice").click()
        expect(page.get_by_role(role)).to_be_visible()
    expect(pages[1].locator("#history_list tbody tr")).to_contain_text(["for 3000 days"])


def test_a_search_finds_whole_names_and_any_player_and_a_mistyped_one_looks_unknown(studio, page):
    studio.put(summary("quiet-1", player="quiet"))
    studio.put(alert("b1", player="Bob", id="abc123"), alert("b2", player="Bob2"))
    studio.await_case("Bob")
    for typed, found in (("bob ", ["Bob"]), ("bob*", ["Bob", "Bob2"]), ("abc", [])):
        for path, column in (("alerts", 3), ("", 2)):
            page.goto(studio.address + path)
            page.get_by_role("searchbox").fill(typed)
            page.keyboard.press("Enter")
            page.wait_for_url("**q=*")
            assert sorted(page.locator(f"#list td:nth-child({column})").all_inner_texts()) == found
    for typed in ("QUIET", "Qui*"):
        assert "has played, and has no case" in studio.get(f"players?q={typed}")[1]
    assert "has played, and has no case" not in studio.get("players?q=qui")[1]
    assert "name=quiet" in studio.get("player?name=quiek")[1]
    assert "that passes the filters" in studio.get("?q=Bob&state=cleared")[1]
    page.goto(f"{studio.address}players?q=quiet+")
    page.get_by_role("link", name="quiet", exact=True).click()
    expect(page.locator("#sessions_list")).to_contain_text("quiet-1")
    assert page.goto(f"{studio.address}player?name=bob").status == 404
    expect(page.get_by_role("heading", level=1)).to_contain_text("No player is known as")
    expect(page.get_by_role("alert").get_by_role("link")).to_have_text(["Bob", "Bob2"])


def test_a_search_says_when_it_left_out_older_sessions_or_further_names(studio, monkeypatch):
    studio.put(summary("gone-1", player="Gone", time=now() - 3_600_000))
    studio.put(*(summary(f"crowd-{n}", player=f"crowd-{n:02}", time=now()) for n in range(28)))
    studio.accuse("crowd-00")
    assert "More names match" in studio.get("players?q=crowd*")[1]
    assert "name=Gone" in studio.get("players?q=gone")[1]
    assert studio.get("players?q=crowd*")[1].count("has played, and has no case") == 24
    for unsaid in ("sought in", "More names"):
        assert unsaid not in studio.get("players?q=gone")[1]

    monkeypatch.setattr("streams.cases.queue._RECENT_SESSIONS", 20)
    assert "name=Gone" not in studio.get("players?q=gone")[1]
    assert "name=Gone" in studio.get("players?q=Gone")[1]
    for path in ("players?q=gone", "player?name=gone"):
        assert "the latest 20 sessions" in studio.get(path)[1]


def test_a_live_list_keeps_the_keyboards_place_and_says_when_the_pointer_holds_it(studio, page):
    studio.accuse("live-1", score=8.5)
    page.goto(f"{studio.address}?q=live-*")
    rows = page.locator("a[data-row]")
    page.keyboard.press("j")
    studio.accuse("live-2", score=30.0)
    expect(rows).to_have_text(["live-2", "live-1"])
    expect(rows.last).to_be_focused()
    rows.first.hover()
    studio.accuse("live-3")
    expect(page.locator("#pulse")).to_contain_text("Paused")
    expect(rows).to_have_count(2)
    page.mouse.move(0, 0)
    expect(rows).to_have_count(3)
    expect(page.locator("#pulse")).to_have_text("Live")


def test_a_hung_console_or_broker_is_shown_on_the_page(studio, page, monkeypatch):
    studio.accuse("hung")
    page.goto(studio.page_of("hung"))
    page.route("**/pulse*", lambda _: None)
    expect(page.locator("#pulse")).to_contain_text("the console does not answer")
    page.unroute_all(behavior="ignoreErrors")

    hung, catch_up = [True], Follower.catch_up

    def hang(follower):
        while hung:
            time.sleep(0.05)
        catch_up(follower)

    monkeypatch.setattr(state, "SILENT_SECONDS", 3)
    monkeypatch.setattr(Follower, "catch_up", hang)
    try:
        expect(page.locator("#troubles")).to_contain_text("The broker has not answered")
        page.get_by_role("button", name="Claim").click()
        expect(page.get_by_role("alert")).to_contain_text("nothing was changed")
    finally:
        hung.clear()
        monkeypatch.undo()
    expect(page.locator("#troubles")).to_be_empty()


@pytest.fixture(scope="module")
def farm(studio):
    rng = np.random.default_rng(3)
    original = play("human", 80, rng).points()
    for number, name in enumerate(["author", "copy-1", "copy-2", "copy-3"]):
        points = Tool.draw(rng, jitter=False).play(original, rng) if number else original
        _, [log] = track_whole([points])
        at = NOW - 600_000 * (5 - number)
        fields = {"strokes": log.to_bytes(), "events": log.stop, "started": at, "time": at + 50_000}
        studio.put(summary(f"{name}-session", player=name, **fields))
    studio.await_case("copy-3")


def test_a_farm_is_decided_at_once_but_not_the_account_that_only_played_first(studio, farm, page):
    page.goto(studio.page_of("copy-2"))
    expect(page.locator("figure.passages")).to_be_visible()
    page.get_by_role("link", name="a farm of 4 accounts").click()
    page.get_by_label("Reason or note").fill("one recording")
    page.get_by_role("button", name="Confirm 3 cases").click()
    expect(page.get_by_role("status")).to_have_text("Cases confirmed: 3.")
    assert [studio.changes(f"copy-{n}")[-1].state for n in (1, 2, 3)] == ["confirmed"] * 3
    assert studio.changes("author") == []
    appeal = studio.get("case?name=copy-2")[1]
    assert "Original: strokes" in appeal
    assert not any(name in appeal for name in ("author-session", "copy-1", "copy-3"))


def test_a_held_back_segment_that_is_confirmed_gives_each_of_its_players_a_case(studio, page):
    held = {"segment": "build-9", "shadow": "drift", "time": now()}
    studio.put(*(alert(f"held-{n}", player=f"bot-{n}", **held) for n in range(3)))
    studio.await_case("build-9", "segment")
    page.goto(studio.page_of("build-9", "segment"))
    page.get_by_label("Reason").fill("an emulator")
    page.get_by_role("button", name="Confirm: a farm").click()
    expect(page.get_by_role("status")).to_have_text("Confirmed: build-9. Alerts raised: 3.")
    assert [studio.await_case(f"bot-{n}")["state"] for n in range(3)] == ["open"] * 3
