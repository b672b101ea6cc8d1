import json
import os
import resource
from contextlib import ExitStack
from urllib.parse import urlencode, urlsplit

import pytest

from detector.errors import TapwatchError
from streams.cases.changes import Subject
from streams.cli import main
from streams.console.server import MAX_REQUEST_BYTES, serving
from streams.patterns.catalog import Catalog, read_catalog
from tests.streams.console.studio import ask
from tests.streams.history.records import DAY, NOW, alert, summary
from tests.streams.rig import eventually

EXEMPTION = {"days": "3", "reason": "a test", "unknown": "1", "expect": Catalog().stamp("none")}


def test_a_change_needs_the_token_and_the_consoles_own_origin(studio):
    address, rig = studio.address, studio.rig
    parts = urlsplit(address)
    root, own = parts.path, f"http://{parts.netloc}"
    assert parts.hostname == "127.0.0.1"
    for path in ("/", "/guess/", "/%C3%A9/players", "/static/../", root[:-2] + "/", "/api/cases"):
        status, text = ask(address, path)
        assert status in (403, 404)
        assert root not in text
    assert ask(address, root, Host="rebound.example")[0] == 400
    change = f"{root}exempt?name=p7"
    assert ask(address, "/guess/exempt?name=p7", EXEMPTION, Origin=own)[0] == 403
    for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
        assert ask(address, change, EXEMPTION, **origin)[0] == 403
        assert ask(address, f"{root}api/cases", EXEMPTION, **origin)[0] == 403
    assert ask(address, f"{change}&{urlencode(EXEMPTION)}")[0] == 405
    for bad in (
        {"days": "nan"},
        {"days": "soon"},
        {"reason": " "},
        {"expect": ""},
        {"unknown": ""},
    ):
        assert ask(address, change, EXEMPTION | bad, Origin=own)[0] == 400
    too_long = {"Content-Length": str(MAX_REQUEST_BYTES + 1), "Origin": own}
    assert ask(address, change, EXEMPTION, **too_long)[0] == 413
    assert rig.read(rig.topics.patterns) == []

    assert ask(address, change, EXEMPTION, Origin=own)[0] == 200
    assert len(read_catalog(rig.settings).exemptions) == 1
    with pytest.raises(TapwatchError, match="cannot listen"), serving(rig.settings, parts.port):
        pass


def test_it_answers_in_a_process_with_over_a_thousand_open_files(studio):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        assert [studio.api("cases")[0] for _ in range(2)] == [200, 200]


def test_beyond_loopback_it_does_not_start_without_sign_in(studio):
    with pytest.raises(SystemExit, match="needs sign-in"):
        main(["console", "--host", "0.0.0.0", *studio.rig.flags])


def test_whatever_the_topics_hold_is_shown_as_text(studio):
    markup, rig = "<script>alert(1)</script>", studio.rig
    names = dict.fromkeys(("player", "segment", "pattern", "model"), markup)
    evidence = {"reasons": [markup], "trajectory": {"t": markup}, "passages": [markup]}
    for topic in (rig.topics.alerts, rig.topics.segments, rig.topics.cases):
        rig.send(b"touches/0", b"not of Tapwatch", topic)
    played = summary(markup, **names, device=markup, alerted=(markup,), embedding=b"")
    studio.put(played, alert(markup, id="one", evidence=evidence, **names))
    case = studio.await_case(markup)["case"]
    assert "/sessions/" in studio.get(f"cases/{case}")[1]
    query = urlencode({"name": markup, "q": markup, "pattern": markup})
    lists = ("", "alerts", "players", "overview", "patterns", "farms", "clusters")
    for path in (*lists, "alerts/one", f"cases/{case}", "player", "case"):
        status, text = studio.get(f"{path}?{query}")
        assert (path, status, markup in text, "&lt;script&gt;" in text) == (path, 200, False, True)
    for path in ("alerts/none", "cases/none", "farms/1", "sessions/0", "player?name=none"):
        assert studio.get(path)[0] == 404
    for query in ("state=none", "cursor=%00", "since=soon", "tier=top"):
        assert studio.get(f"?{query}")[0] == 400


def test_the_api_lists_in_pages_and_decides_only_on_the_revision_that_it_gave(studio):
    studio.accuse(*(f"api-{n}" for n in range(5)))
    first = studio.api("cases?q=api-*&limit=3")[1]
    second = studio.api(f"cases?q=api-*&limit=3&cursor={first['next']}")[1]
    cases = first["items"] + second["items"]
    assert (sorted(each["player"][-1] for each in cases), second["next"]) == (list("01234"), None)

    shown = {each["case"]: each["revision"] for each in cases[:2]}
    decision = {"action": "clear", "cases": shown, "reason": "a test"}
    status, answer = studio.api("cases", decision)
    assert (status, [each["author"] for each in answer["changes"]]) == (200, ["first-reviewer"] * 2)
    assert studio.api("cases", decision | {"action": "confirm"})[0] == 409
    for bad in ({"action": "ban"}, {"cases": {}}, {"cases": {"none": 1}}, {"revision": 1}):
        assert studio.api("cases", decision | bad)[0] == 400
    eventually(lambda: len(studio.api("alerts?status=retracted")[1]["items"]) == 2)
    (precision,) = studio.api("precision")[1]["items"]
    assert (precision["pattern"], precision["confirmed"], precision["decided"]) == ("heavy", 0, 2)


def test_the_commands_need_no_indexer_and_share_their_cases_with_the_console(studio, capsys):
    def run(*words, author="second-reviewer"):
        main([*words, "--author", author, *studio.rig.flags])
        return capsys.readouterr().out

    def listed(*words):
        lines = map(json.loads, run(*words, "--format", "jsonl").splitlines())
        return {e["player"]: e.get("state") for e in lines if e["player"].startswith("cli")}

    studio.put(alert("old", player="cli-old", time=NOW - 3 * DAY), alert(player="cli-new"))
    assert listed("cases", "list") == {"cli-old": "open", "cli-new": "open"}
    assert listed("players", "--since", "2d") == {"cli-new": None}
    with pytest.raises(SystemExit, match="did you mean 'cli-new'"):
        run("cases", "decide", "CLI-new ", "confirmed", "--reason", "a macro")
    run("cases", "decide", "cli-new", "confirmed", "--reason", "a macro")
    appeal = ["cases", "decide", "cli-new", "cleared", "--reason", "an appeal"]
    with pytest.raises(SystemExit, match=r"second-reviewer has confirmed .* --revision 2"):
        run(*appeal, author="third-reviewer")
    assert "Alerts retracted: 1." in run(*appeal, "--revision", "2", author="third-reviewer")
    assert listed("cases", "list", "--state", "any") == {"cli-old": "open", "cli-new": "cleared"}
    assert "an appeal" in run("cases", "show", "cli-new")
    case = Subject("player", "cli-new").id
    eventually(lambda: studio.api(f"cases/{case}")[1]["state"] == "cleared")
    assert "third-reviewer" in run("case", "cli-new", "--internal")
    assert "reviewer" not in run("case", "cli-new")


def test_a_page_that_fails_leaves_no_token_in_the_log(studio, monkeypatch, caplog):
    def broken(*_, **__):
        raise RuntimeError("the page is broken")

    monkeypatch.setattr("streams.console.views.overview.render", broken)
    root = urlsplit(studio.address).path
    assert ask(studio.address, f"{root}overview")[0] == 500
    assert "the page is broken" in caplog.text
    assert root not in caplog.text
