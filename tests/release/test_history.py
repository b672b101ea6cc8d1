"""Today's commands and API take over the history and the cases that release 5b2b440 kept."""

import json
import lzma
import sqlite3
from contextlib import closing, redirect_stdout
from io import BytesIO, TextIOWrapper
from urllib.parse import urlsplit

import msgspec
import numpy as np
import pytest
from pyarrow import parquet

from detector.files import read_recordings
from streams.cases.changes import CaseReader
from streams.cli import main
from streams.settings import TeamSettings
from tests.release import frozen, today
from tests.release.frozen import holds
from tests.release.restored import continued, read_alerts, restore, work
from tests.streams.cases.receiver import NEW, receiving
from tests.streams.console.studio import ask
from tests.streams.rig import eventually

THEN = frozen.load("deployment", frozen.SECOND)
TOPICS, API = THEN["topics"], THEN["api"]


class Upgraded:
    """The release's topics, with its database or with an empty one."""

    def __init__(self, broker, folder, topics=TOPICS, database=True):
        settings, cluster = restore(broker, folder, topics)
        file = folder / "history.sqlite"
        self.settings = settings.model_copy(update={"database": f"sqlite:///{file}"})
        self.shared = self.settings.model_dump(include={"broker", "prefix", "database"})
        if database:
            file.write_bytes(lzma.decompress((frozen.SECOND / "history.sqlite.xz").read_bytes()))
            self._attach(file, cluster.ids)
        self.run("indexer", "--once", "--history-days=36500", "--alert-days=36500")

    def _attach(self, file, ids):
        """Have the database stand at the ends of these topics, as it did with its own."""
        prefix = self.settings.prefix
        cluster = ids[f"{prefix}.alerts"].partition("/")[0]
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("UPDATE deployment SET source = ?", [f"{prefix} on {cluster}"])
            db.execute("UPDATE case_position SET next = ?", [len(TOPICS["cases"])])
            for name in ("sessions", "alerts", "shadow"):
                topic = f"{prefix}.{name}"
                db.execute(
                    "UPDATE offsets SET topic_id = ?, next = ? WHERE topic_id LIKE ?",
                    [f"{topic}/{ids[topic]}", len(TOPICS[name]), f"%.{name}/%"],
                )

    def run(self, *words):
        with redirect_stdout(TextIOWrapper(BytesIO(), "utf-8")) as printed:
            main([*words, *(f"--{name}={value}" for name, value in self.shared.items())])
        return printed.buffer.getvalue().decode()

    def lines(self, *words):
        return [json.loads(line) for line in self.run(*words, "--format=jsonl").splitlines()]

    def console(self, **settings):
        return today.serving(TeamSettings(**self.shared, **settings))

    def changes(self):
        with CaseReader(self.settings) as reader:
            return list(reader.read_to_end())

    def new_alerts(self):
        added = read_alerts(self.settings, "alerts")[len(TOPICS["alerts"]) :]
        return [(each.kind, each.session, each.pattern) for each in added]


def get(address, path):
    status, text = ask(address, f"{urlsplit(address).path}api/{path}")
    assert status == 200, text
    return json.loads(text)


@pytest.fixture(scope="module", params=["database", "topics alone"])
def upgraded(request, kafka, tmp_path_factory):
    """Its tests only read."""
    folder = tmp_path_factory.mktemp("history")
    upgraded = Upgraded(kafka, folder, database=request.param == "database")
    with upgraded.console() as upgraded.address:
        yield upgraded


def test_nothing_is_raised_retracted_or_decided_again(upgraded):
    for topic in ("alerts", "shadow"):
        assert len(read_alerts(upgraded.settings, topic)) == len(TOPICS[topic])
    assert len(upgraded.changes()) == len(TOPICS["cases"])


def test_the_readers_give_every_alert_retraction_and_change_whole(upgraded):
    read = {topic: read_alerts(upgraded.settings, topic) for topic in ("alerts", "shadow")}
    for topic, records in (read | {"cases": upgraded.changes()}).items():
        assert holds(records, [json.loads(value) for _, value, _, _ in TOPICS[topic]]), topic


def test_every_case_has_its_state_its_claim_its_evidence_and_its_history(upgraded):
    listed = upgraded.lines("cases", "list", "--state=any")
    assert {each["case"] for each in listed} == {each["case"] for each in API["cases"]}
    assert {each["state"] for each in listed} == {"open", "confirmed", "cleared", "lapsed"}
    for then in API["cases"]:
        evidence = {name: then["evidence"][name] for name in ("alerts", "flagged", "patterns")}
        wanted = then | {"evidence": evidence if then["state"] == "open" else {}}
        assert holds(get(upgraded.address, f"cases/{then['case']}"), wanted), then


def test_every_alert_has_its_evidence_and_its_standing(upgraded):
    listed = get(upgraded.address, "alerts?status=any&limit=500")["items"]
    found = {each["id"]: each for each in listed}
    assert found.keys() == {each["id"] for each in API["alerts"]}
    for then in API["alerts"]:
        assert holds(found[then["id"]], then), then


def test_decisions_still_count_towards_precision(upgraded):
    rows = get(upgraded.address, "precision")["items"]
    counts = {(e["pattern"], e["version"]): (e["confirmed"], e["decided"]) for e in rows}
    assert (counts["auto-clicker", 0], counts["recording", 0]) == ((2, 4), (3, 3))


def test_the_farm_has_its_members_and_spares_the_one_who_played_first(upgraded):
    (farm,), (then,) = get(upgraded.address, "farms")["items"], API["farms"]
    assert holds(farm["members"], then["members"])
    assert [each["player"] for each in farm["members"] if not each["accused"]] == ["player-author"]


def test_every_summary_is_in_the_history_but_for_the_forgotten_player(upgraded, tmp_path):
    upgraded.run("export", str(tmp_path / "all.parquet"), "--summaries")
    rows = parquet.read_table(tmp_path / "all.parquet").to_pylist()
    found = {(each["lane"], each["session"]): each for each in rows}
    written = [msgspec.msgpack.decode(value) for _, value, _, _ in TOPICS["sessions"]]
    kept = {(each["lane"], each["key"].decode()): each for each in written}
    assert kept.pop(("touches", "forgotten"))
    assert found.keys() == kept.keys()
    for name, then in kept.items():
        fields = then.keys() & found[name].keys() - {"started", "time"}
        assert {"player", "device", "events", "score", "alerted"} <= fields
        assert all(found[name][field] == then[field] for field in fields), name


@pytest.mark.parametrize(("lane", "pixels"), [("touches", 1), ("positions", 100)])
def test_a_sketch_gives_back_the_end_of_its_session(upgraded, tmp_path, lane, pixels):
    """An avatar's is resampled, so it stops up to a step short."""
    upgraded.run("export", str(tmp_path / "points.parquet"), f"--lane={lane}")
    sent = {key.decode(): value for key, value, _, _ in TOPICS[lane]}
    kept = [e for e in read_recordings(tmp_path / "points.parquet") if e.session != "copy-3"]
    assert len(kept) >= 2
    for each in kept:
        last = json.loads(sent[each.session])["points"][-1]
        np.testing.assert_allclose(
            each.points[["x", "y"]][-1].item(), (last["x"], last["y"]), 0, pixels
        )


def test_a_search_finds_cheats_by_their_stored_embeddings(upgraded):
    found = {each["session"] for each in upgraded.lines("search", "auto-clicker")}
    assert {"confirmed", "late", "claimed", "nameless"} <= found
    assert not {"honest-0", "honest-1", "honest-2", "author", "forgotten"} & found
    alike = upgraded.lines("search", "--like=recoil-0", "--most=3")
    assert all(each["session"].startswith(("recoil", "hasty")) for each in alike)
    assert len(alike) == 3


def test_exemptions_keep_their_history_and_a_segment_stays_held_back(upgraded, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    history = upgraded.run("exempt", "player-once-exempt")
    assert all(each in history for each in ("an accessibility device", "it was sold", "operator"))
    held = upgraded.run("segments")
    assert ("Held back in drifted" in held, "Held back in farmed" in held) == (True, False)


def test_a_webhook_is_sent_what_it_had_not_taken_with_the_same_ids_and_no_more(kafka, tmp_path):
    upgraded, (then,) = Upgraded(kafka, tmp_path), API["webhooks"]
    upgraded.run("cases", "webhooks", "--retry")
    with (
        receiving() as receiver,
        upgraded.console(webhook_url=receiver.url, webhook_secret=NEW) as address,
    ):
        eventually(lambda: not get(address, "webhooks")["items"][0]["waiting"])
        (backlog,) = get(address, "webhooks")["items"]
    sent = {headers["webhook-id"]: json.loads(body) for _, headers, body in receiver.received}
    assert len(receiver.received) == then["waiting"] == 3
    assert holds(sent, dict(THEN["undelivered"]))
    assert backlog["delivered"] == then["delivered"] + then["waiting"]


def test_an_old_case_can_be_decided_by_whoever_claimed_it(kafka, tmp_path):
    upgraded = Upgraded(kafka, tmp_path)
    clear = ("cases", "decide", "player-claimed", "cleared", "--reason=a switch that repeats")
    with pytest.raises(SystemExit, match="operator"):
        upgraded.run(*clear, "--author=another")
    upgraded.run(*clear, "--author=operator")
    assert upgraded.new_alerts() == [("retraction", "claimed", "auto-clicker")]


def test_a_held_alert_is_raised_and_a_new_copy_is_found_by_the_stored_strokes(kafka, tmp_path):
    """The one's session was open, and now ends. The other plays the farm's recording again."""
    sent = continued(TOPICS["touches"], THEN["later"])
    upgraded = Upgraded(kafka, tmp_path, TOPICS | {"touches": sent})
    work(upgraded.settings, frozen.model("touches", frozen.SECOND).scorer, len(sent))
    upgraded.run("indexer", "--once")
    copies = [each for each in upgraded.new_alerts() if each[2] == "recording"]
    assert sorted(copies) == [("alert", f"copy-{n}", "recording") for n in (3, 4)]
    (farm,) = upgraded.lines("farms")
    assert (farm["id"], farm["size"]) == (API["farms"][0]["id"], 6)
