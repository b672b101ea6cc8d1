import pytest

from streams.cli import main
from streams.commands import discover
from streams.curation.discovery import EXAMPLES, examples_of, shared_reasons
from tests.streams.curation.conftest import TellingScorer

KINDS = {"low": 100, "high": 900}


def test_a_file_is_grouped_with_no_broker_and_without_its_humans(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(discover, "load_scorer", lambda *_: TellingScorer())
    rows = ["session,label,t,x,y,action", "person,human,1,100,1,down", "stray,,1,1700,1,down"]
    rows += [f"{kind}-{n},,1,{x + n},1,down" for kind, x in KINDS.items() for n in range(8)]
    (path := tmp_path / "suspects.csv").write_text("\n".join(rows))
    main(["discover", str(path), "--members"])
    summary, *clusters = capsys.readouterr().out.split("\n\nCluster ")
    assert summary == "Sessions: 17. Clusters: 2. In none: 1."
    members = sorted([cluster.count(f"\n  {kind}-") for kind in KINDS] for cluster in clusters)
    assert members == [[0, 8], [8, 0]]
    with pytest.raises(SystemExit, match="'person' is in no cluster"):
        main(["discover", str(path), "--like", "person", "--name", "bot"])


@pytest.mark.parametrize("size", [5, EXAMPLES, EXAMPLES + 1, 100])
def test_examples_are_distinct_and_start_at_the_centre(size):
    chosen = examples_of(range(size))
    assert len(set(chosen)) == len(chosen) == min(size, EXAMPLES)
    assert chosen[0] == 0
    assert chosen[-1] < max(EXAMPLES, 0.8 * size)


def test_shared_reasons_give_the_figures_of_the_group_and_not_of_one_member():
    members = [[f"taps last {ms} ms; players: 60 to 140 ms"] for ms in (1, 9.5, 10, 12, "1,200")]
    members[0].append("paths are straight")
    assert shared_reasons(members) == [
        "taps last 10 ms (median of 5); players: 60 to 140 ms",
        "paths are straight",
    ]
