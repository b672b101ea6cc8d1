"""Random histories on Apache Kafka come out as a small model of the rules says.

After every step it compares the alert topics, the cases, the API and what a webhook has received.
TAPWATCH_TEST_SEEDS=10,11,12 tries other histories.
"""

import os
import random
import threading
from collections import Counter, defaultdict
from contextlib import closing, suppress
from itertools import count

import pytest

from streams.cases.changes import DECISIONS
from streams.cases.decisions import act, clear_session
from streams.curation import exemptions
from streams.curation.editor import Editor
from streams.curation.rollback import roll_back
from streams.indexer.access import new_ledger
from streams.kafka.transactions import FencedError, Writer
from streams.patterns.catalog import read_catalog
from tests.streams.alerts.game import FORCED
from tests.streams.alerts.model import SEGMENT, Model
from tests.streams.fakes import touches

SEEDS = [int(each) for each in os.environ.get("TAPWATCH_TEST_SEEDS", "1,2").split(",")]
STEPS, PLAYERS = 40, ("ann", "bob", "eve")
VERBS = {
    "open": ("confirm", "clear"),
    "confirmed": ("clear", "clear", "reopen"),
    "cleared": ("confirm", "reopen"),
    "lapsed": ("reopen",),
}


class Killed(BaseException):
    """Nothing in the product catches it, as nothing would catch the process's death."""


class History:
    """Each step does one thing to the game and to the model, or returns False if it cannot."""

    def __init__(self, game, seed):
        self.game, self.model, self.rng = game, Model(), random.Random(seed)
        self._sessions, self._forgotten = (f"s{number}" for number in count()), set()

    def step(self):
        weights = {
            self.play: 5,
            self.hold: 2,
            self.decide: 8,
            self.decide_segment: 4,
            self.crash: 2,
            self.mark_wrong: 2,
            self.exempt: 2,
            self.change_pattern: 2,
            self.forget: 1,
            self.game.lose_database: 1,
            self.game.back_up: 1,
            self.game.restore: 1,
            self.switch_webhook: 2,
        }
        while (chosen := self.rng.choices([*weights], [*weights.values()])[0])() is False:
            pass
        return chosen.__name__

    def play(self):
        session, player = next(self._sessions), self.rng.choice(PLAYERS)
        self.game.play(session, 60 if self.model.version else 200, player=player, end=True)
        self.model.play(session, player, self.model.version or 0)

    def hold(self):
        session, player = next(self._sessions), self.rng.choice(PLAYERS)
        self.game.hold(session, player, SEGMENT)
        self.model.hold(session, player)

    def decide(self):
        if not (chosen := self._choose_decision()):
            return False
        self.game.decide(*chosen)
        return self.model.decide(*chosen)

    def decide_segment(self):
        if SEGMENT not in self.model.cases:
            return False
        verb = self.rng.choice(VERBS[self.game.case(SEGMENT, "segment")["state"]])
        self.game.decide(verb, SEGMENT, "segment")
        return self.model.decide(verb, SEGMENT)

    def crash(self):
        """A reviewer dies before or after the commit, or is told after it that it was fenced."""
        if not (chosen := self._choose_decision()):
            return False
        (verb, player), game, commit = chosen, self.game, Writer.commit
        when = self.rng.choice(["before", "after", "fenced"])

        def failing(writer, write):
            if threading.current_thread() is not threading.main_thread():
                return commit(writer, write)
            patch.undo()
            commit(writer, (lambda: (write(), die())) if when == "before" else write)
            raise FencedError("fenced") if when == "fenced" else Killed

        def die():
            raise Killed

        case, settings = game.case(player), game.rig.settings
        with (
            pytest.MonkeyPatch.context() as patch,
            closing(new_ledger(settings, game.state.database)) as ledger,
            suppress(Killed),
        ):
            patch.setattr(Writer, "commit", failing)
            act(ledger, read_catalog(settings), verb, {case["case"]: case["revision"]}, "me", "why")
        return None if when == "before" else self.model.decide(verb, player)

    def mark_wrong(self):
        if not (live := self.model.live()):
            return False
        session, game = self.rng.choice(live).session, self.game
        alert = game.alert_of(session).id
        clear_session(game.state.ledger, read_catalog(game.rig.settings), alert, "me", "why")
        return self.model.mark_wrong(session)

    def exempt(self):
        if self.model.is_exempt(player := self.rng.choice(PLAYERS)):
            exemptions.end_exemption(self.game.publisher, player, "why")
        else:
            exemptions.exempt(self.game.publisher, player, 1, "why")
        self.model.switch_exemption(player)

    def change_pattern(self):
        if self.model.version:
            roll_back(Editor(self.game.publisher), "aim", FORCED)
            self.model.roll_back()
        else:
            self.model.version = self.game.publisher.publish_pattern(
                "aim", [touches(50)], force=True
            )

    def forget(self):
        self.game.forget(player := self.rng.choice(PLAYERS))
        self._forgotten |= {each.session for each in self.model.alerts if each.player == player}
        self.model.forget(player)

    def switch_webhook(self):
        self.game.webhook_is_up = not self.game.webhook_is_up

    def compare(self):
        game, model = self.game, self.model
        model.assess()
        game.settle()
        records, changes = game.records(), game.changes()
        self._compare_alerts(records)
        cases = {each["player"]: each for each in game.api("cases?state=any")["items"]}
        players = {name: case for name, case in model.cases.items() if name != SEGMENT}
        segment = cases.pop(None, None)
        assert {n: e["state"] for n, e in cases.items()} == {n: e.state for n, e in players.items()}
        for name in (name for name, case in players.items() if case.state == "open"):
            assert cases[name]["evidence"]["alerts"] == len(model.live(name))
        if segment and segment["state"] in DECISIONS:
            assert segment["state"] == model.cases[SEGMENT].state
        states = Counter(each.state for each in players.values())
        decided = states["confirmed"] + states["cleared"]
        assert f"of {decided} decided case" in game.page("overview?period=day")
        self._compare_decisions(changes)
        return records, changes

    def _compare_alerts(self, records):
        expected = sorted(
            (a.session, a.shadow or "", a.retracted is not None) for a in self.model.alerts
        )
        kinds, latest = defaultdict(list), {}
        for each in records:
            kinds[each.id].append(each.kind)
            latest[each.id] = (each.session, each.shadow or "", each.kind == "retraction")
        for said in kinds.values():  # No record repeats the one before.
            assert said == (["alert", "retraction"] * len(said))[: len(said)]
        assert sorted(e for e in latest.values() if e[0] not in self._forgotten) == expected
        listed = self.game.api("alerts?status=any&limit=500")["items"]
        assert (
            sorted((e["session"], e["shadow"] or "", bool(e["retracted"])) for e in listed)
            == expected
        )

    def _compare_decisions(self, published):
        delivered = self.game.delivered()
        assert _decisions(published) == self.model.decisions
        for case in {each.case for each in delivered}:  # In order, and none twice.
            sent = [each.id for each in delivered if each.case == case]
            assert sent == [each.id for each in published if each.id in sent]
        if self.game.webhook_is_up:
            assert _decisions(delivered) == self.model.decisions

    def _choose_decision(self):
        if not (players := sorted(self.model.cases.keys() - {SEGMENT})):
            return None
        player = self.rng.choice(players)
        return self.rng.choice(VERBS[self.model.cases[player].state]), player


def _decisions(changes):
    found = defaultdict(list)
    for each in changes:
        if each.action in DECISIONS:
            found[each.subject.name].append(each.action)
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_any_history_comes_out_as_the_rules_say(game, seed):
    history, written = History(game, seed), None
    for number in range(STEPS):
        print(number, step := history.step())  # A failure then shows the history that led to it.
        before, written = written, history.compare()
        if step in ("lose_database", "restore") and before:
            assert written == before
    game.webhook_is_up = True
    history.compare()
