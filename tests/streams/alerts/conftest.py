import pytest

from streams.commands import common
from streams.console import publishers
from streams.patterns.publisher import Publisher
from tests.streams.alerts.game import Game
from tests.streams.cases.receiver import receiving
from tests.streams.fakes import AddingScorer


@pytest.fixture
def game(rig, tmp_path, monkeypatch, capsys):
    for module in (common, publishers):
        monkeypatch.setattr(module, "load_scorer", lambda *_: AddingScorer())
    url = f"sqlite:///{tmp_path}/history.sqlite"
    rig.settings = rig.settings.model_copy(update={"database": url})
    rig.flags += ["--database", url]
    with (
        rig.worker() as worker,
        Publisher(rig.settings, AddingScorer()) as publisher,
        receiving() as receiver,
    ):
        game = Game(rig, worker, publisher, receiver, tmp_path, capsys)
        try:
            game.start()
            yield game
        finally:
            game.stop()
