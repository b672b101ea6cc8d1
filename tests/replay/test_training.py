import numpy as np
import pytest

from detector.errors import TapwatchError
from detector.points import HUMAN, player_key
from detector.touch.network.training import meta_train
from detector.touch.scorer import TouchScorer
from replay.commands.train import train
from replay.data.generated.families import RESERVED, TRICKS, Family, draw_family
from replay.data.simulator import KNOWN, play, simulate
from replay.data.splits import split_players
from replay.training import recipe
from replay.training.tasks import draw_task


@pytest.mark.parametrize("trick", TRICKS, ids=lambda trick: trick.__name__)
def test_every_trick_alters_play_and_leaves_it_valid(trick):
    rng = np.random.default_rng(1)
    honest = play(HUMAN, 40, rng, period=16.0)
    points = Family((trick,), seed=0, loose=False).apply(honest, rng).points()
    assert np.isfinite(points["t"] + points["x"] + points["y"]).all()
    assert points.tolist() != honest.points().tolist()


def test_training_never_draws_a_reserved_trick():
    rng = np.random.default_rng(0)
    drawn = {trick for _ in range(1000) for trick in draw_family(rng, paths=True).tricks}
    assert drawn == set(TRICKS) - RESERVED


def test_meta_training_learns_and_is_reproducible():
    tasks, losses = [draw_task([], (0, 1))], []
    meta_train(tasks, 16, 0, losses.append)
    assert np.mean(losses[-4:]) < np.mean(losses[:4])
    assert len({meta_train(tasks, 2, 0, lambda _: None).fingerprint() for _ in range(2)}) == 1


def test_players_to_train_on_and_to_tune_on_are_apart_and_leave_some_to_test():
    trained, tuned = split_players(map(str, range(100)))
    assert (len(trained), len(tuned), trained & tuned) == (45, 15, set())


def test_the_command_trains_on_a_users_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(recipe, "_SHIPPED_HUMANS", 40)
    monkeypatch.setattr(recipe, "_SHIPPED_EXAMPLES", 5)
    humans, table = list(simulate("battle", 12, 3, [HUMAN])), tmp_path / "game.csv"
    words = [None, "click", "down-up", "down-click-up", "drag", "drag-click"]
    rows = (
        f"{each.session},{each.player},{p['t']},{p['x']},{p['y']},{p['pointer']},{words[p['type']]}"
        for each in humans
        for p in each.points
    )
    table.write_text("\n".join(["session,player,t,x,y,pointer,type", *rows]))
    train(output=tmp_path / "model", dataset=[table], steps=10)
    model = TouchScorer.load(tmp_path / "model")
    trained, _ = split_players(each.player for each in humans)
    assert set(model.notes["trained"]) == set(map(player_key, trained))
    assert tuple(model.known) == KNOWN
    assert "Step 10 of 10" in capsys.readouterr().out
    with pytest.raises(TapwatchError, match="exists already"):
        train(output=tmp_path / "model")
