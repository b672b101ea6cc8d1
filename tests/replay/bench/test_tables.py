import pytest

from replay.bench.figures import add_runs
from replay.bench.tables import cores, render


@pytest.mark.parametrize(
    ("key", "value", "shown"),
    [
        ("vs_quix_no_model", 2.5, "2.50x |"),
        ("vs_quix_no_model", 1.9, "1.90x, **missed** |"),
        ("rss_mb_100k", 1400, "1,400 MB |"),
        ("rss_mb_100k", 1600, "1,600 MB, **missed** |"),
    ],
)
def test_only_what_was_measured_is_shown_and_a_miss_is_marked(key, value, shown):
    _, _, row = render({key: value}).splitlines()
    assert row.endswith(shown)


def test_the_projection_allows_for_half_load_and_for_more_workers():
    rate = {"points_per_player_second": 2, "tapwatch": 200_000}
    assert cores(rate, 0.1) == pytest.approx(22)
    assert cores(rate, -0.1) == pytest.approx(20)


def test_a_figure_is_the_median_of_its_runs_and_is_shown_with_their_range():
    figures = {}
    add_runs(figures, [{"vs_kafka_streams": v, "live_rates": [v, 7]} for v in (9, 1, 2.5)])
    assert (figures["vs_kafka_streams"], figures["live_rates"]) == (2.5, [2.5, 7])
    assert "| 2.50 (1.00 to 9.00)x |" in render(figures)
    assert "| 2 (1 to 9) | 7 |" in render(figures)


@pytest.mark.parametrize(("late", "said"), [(5, False), (200, True)])
def test_a_sender_that_fell_behind_is_named(late, said):
    run = dict.fromkeys(("alerts", "p50_ms", "p99_ms", "reload_ms"), 1) | {"sender_late_ms": late}
    assert ("sender fell behind on A" in render({"latency": {"A": run}})) == said
