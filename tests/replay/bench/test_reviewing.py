from replay.bench import deployment, reviewing
from replay.bench.tables import render
from streams.lanes import Lane


def test_a_deployment_grows_tenfold_with_its_alerts_and_farms(kafka, tmp_path, monkeypatch):
    printed, run = [], reviewing.run_command

    def recorded(*arguments):
        printed.append((ran := run(*arguments)).lines)
        return ran

    listings = {"cases": ["cases", "list"], "farms": ["farms"]}
    monkeypatch.setitem(deployment.HUMANS, Lane.TOUCHES, 100)
    monkeypatch.setattr(deployment, "_humans", deployment._humans.__wrapped__)
    monkeypatch.setattr(reviewing, "_commands", lambda *_: listings)
    monkeypatch.setattr(reviewing, "run_command", recorded)
    (costs,) = reviewing.reviews(kafka, tmp_path, 30)
    few_cases, no_farms, cases, farms = map(len, printed)
    assert 0 < 3 * few_cases <= cases
    assert (no_farms, farms) == (0, 1)
    assert "`farms`" in render({"reviews": costs})
