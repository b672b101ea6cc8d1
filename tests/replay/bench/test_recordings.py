"""Tiny runs. They show that the measurements work, and nothing about speed."""

from replay.bench import recordings
from replay.bench.tables import render


def test_copies_are_found_in_a_bulk_loaded_index_and_chance_is_projected(tmp_path):
    (figures,) = recordings.lookups(tmp_path, size=100, trials=10)
    assert figures["recording_copies_found"] >= 0.9
    assert figures["recording_false_matches"] == 0
    rows = recordings.chance(tmp_path, size=100, trials=40)
    assert [row["sessions"] for row in rows] == [10, 100, 10_000_000]
    assert "10,000,000 (a projection)" in render(figures | {"recording_chance": rows})
