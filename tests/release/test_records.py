"""Every record that a release wrote opens with all that it holds."""

import hashlib
import json
from itertools import product

import msgspec
import pytest

from streams.alerts.routing import is_exempt
from tests.release import frozen, today
from tests.release.frozen import holds


@pytest.fixture(params=frozen.RELEASES, ids=frozen.named)
def release(request):
    return request.param


def test_every_kind_of_changelog_record_opens_whole(release):
    written = [each for lane in frozen.LANES for each in frozen.topic(f"{lane}.changelog", release)]
    assert {key.partition(b"/")[0] for key, *_ in written} == today.CHANGELOG_KINDS.keys()
    for key, value, _, _ in written:
        if value is not None:
            assert holds(today.decode_state(key, value), msgspec.msgpack.decode(value[1:])), key


def test_the_fields_of_a_session_keep_their_places():
    """Its record is an array, so fields that changed places would open, and be wrong."""
    key = b"session/open-alerted"
    session = today.decode_state(key, frozen.compacted("touches.changelog")[key])
    assert (session.player, session.segment) == ("player-open-alerted", "phone")
    assert (session.first, session.last, session.seen) == (3, 4, 1_798_896_960_000)
    assert set(session.alerted) == {"anomaly", "path-bot"}


def test_the_fields_that_a_session_gained_with_summaries_keep_their_places():
    key = b"session/copy-3"
    session = today.decode_state(key, frozen.compacted("touches.changelog", frozen.SECOND)[key])
    sent = [
        (n, each[2])
        for n, each in enumerate(frozen.topic("touches", frozen.SECOND))
        if each[0] == b"copy-3"
    ]
    part = session.part
    assert (session.device, part.ended) == ("sim-emulator-2", False)
    assert (part.opened, part.started, part.time) == (*sent[0], sent[-1][1])
    assert part.due_events == 1600
    assert part.peak.score < part.peak.threshold


@pytest.mark.parametrize(
    ("table", "release"),
    [
        *product(["manifests", "pointers", "exemptions", "erasures", "log"], frozen.RELEASES),
        *product(["waivers", "withdrawals"], [frozen.SECOND]),
    ],
    ids=frozen.named,
)
def test_every_kind_of_pattern_record_opens_whole(table, release):
    catalog, written = frozen.catalog(release), frozen.compacted("patterns", release)
    assert not catalog.unreadable
    assert getattr(catalog, table)
    for key, record in getattr(catalog, table).items():
        stored = json.loads(written[key.encode()])
        del stored["format"]
        assert set(stored.pop("settled", ())) == set(getattr(record, "settled", ()))
        assert holds(record, stored), key


@pytest.mark.parametrize(
    ("lane", "pattern"), [("touches", "path-bot"), ("positions", "patrol_bot")]
)
def test_examples_open_as_points_of_their_lane(lane, pattern):
    examples, _ = frozen.catalog().contents(f"{lane}/pattern/{pattern}", 1)
    assert len(examples) == 4
    for points in map(today.unpack_example, examples):
        assert len(points) >= 90
        assert ((points["t"] - 1_619_000_000_000) // 600_000 == 0).all()
        assert (abs(points["x"]) < 5000).all()
        assert points["action"].all() == (lane == "touches")


def test_exemptions_and_erasures_name_the_same_players():
    heads, now = frozen.model("touches").in_force, frozen.topic("touches")[-1][2]
    assert is_exempt(heads, "player-exempt", now)
    assert not is_exempt(heads, "player-once-exempt", now)
    assert [each.player for each in heads.erasures] == [today.player_hash("player-forgotten")]
    owners = frozen.catalog().manifest("touches/pattern/path-bot", 3).owners.values()
    assert set(owners) == {today.player_hash(f"player-example-path-bot-{n}") for n in range(3)}


def test_the_frozen_files_are_as_the_release_wrote_them(release):
    """A rename across the project must leave them alone, or it would hide what it broke."""
    for line in (release / "SHA256SUMS").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((release / name).read_bytes()).hexdigest() == digest, name
