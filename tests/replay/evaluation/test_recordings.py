from replay.data.simulator import simulate
from replay.evaluation.recordings import evaluate


def test_playbacks_of_simulated_people_are_caught_and_the_people_are_not(save_table, capsys):
    file = save_table("battle.parquet", list(simulate("battle", 20, 14, ["human"])))
    evaluate(file.parent, trials=5)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    [shares] = [line[1:] for line in lines if line[:1] == ["battle"]]
    assert len(shares) == 6
    assert all(float(share.removesuffix("%")) >= 60 for share in shares)
    assert (lines[-1][0], lines[-1][-1]) == ("20", "0")
