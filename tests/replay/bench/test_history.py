from replay.bench import deployment, history
from replay.bench.tables import render
from streams.lanes import Lane


def test_a_small_history_is_indexed_whole_and_searched(kafka, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_ORIGINALS", 40)
    monkeypatch.setitem(deployment.HUMANS, Lane.TOUCHES, 100)
    monkeypatch.setattr(deployment, "_humans", deployment._humans.__wrapped__)
    (figures,) = history.history(kafka, tmp_path, 200)
    assert 25 <= figures["search_matches"] <= 55  # A quarter of these sessions are the cheat.
    assert figures["search_like_matches"] == 20
    assert "`search_s`" in render(figures)
