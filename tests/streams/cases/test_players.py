"""`tapwatch players`, the plain ranking beside the queue."""

import json

from streams.base.clock import now
from streams.cli import main
from tests.streams.test_reader import alert, publish


def test_players_counts_alerts_since_a_time_and_prints_json_lines(any_rig, capsys):
    earlier = (alert(f"{name}-1", player=name, time=now() - 7_200_000) for name in ("old", "both"))
    publish(any_rig, *earlier, alert("both-2", player="both", time=now()))

    def ranked(*options):
        main(["players", "--format", "jsonl", *options, *any_rig.flags])
        rows = map(json.loads, capsys.readouterr().out.splitlines())
        return [(each["player"], each["sessions"]) for each in rows]

    assert ranked() == [("both", 2), ("old", 1)]
    assert ranked("--since", "1h") == [("both", 1)]
