"""The rules of accusing and clearing, as the manual gives them, with no topic and no database."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

SEGMENT = "build"


@dataclass(eq=False)
class Alert:
    session: str
    player: str
    shadow: str | None
    played: int
    version: int = 0
    retracted: int | None = None
    """The number of the clearing, or 0 after a rollback."""
    withdrawn: bool = False
    raised_from: "Alert | None" = None

    @property
    def live(self):
        return self.shadow is None and self.retracted is None


@dataclass
class Case:
    state: str = "lapsed"
    verdict: str | None = None
    had_alerts: bool = False
    clearings: set = field(default_factory=set)
    covered: set = field(default_factory=set)


class Model:
    def __init__(self):
        self.alerts, self.cases = [], {}
        self.version = None
        """Of the game's own pattern, while one is in force."""
        self.decisions = defaultdict(list)
        """By player or segment. The ban system must hear of each, also of a forgotten player."""
        self._clock, self._exempt_until = count(1), {}

    def live(self, player=None):
        return [a for a in self.alerts if a.live and player in (None, a.player)]

    def waiting(self):
        settled = {a.raised_from for a in self.alerts if a.retracted is None}
        return [a for a in self._held() if a.retracted is None and a not in settled]

    def is_exempt(self, player):
        return self._exempt_until.get(player) == math.inf

    def play(self, session, player, version):
        shadow = "exempt" if self.is_exempt(player) else None
        self.alerts.append(Alert(session, player, shadow, next(self._clock), version))

    def hold(self, session, player):
        self.alerts.append(Alert(session, player, "drift", next(self._clock)))
        self.cases.setdefault(SEGMENT, Case("open"))

    def switch_exemption(self, player):
        self._exempt_until[player] = next(self._clock) if self.is_exempt(player) else math.inf

    def roll_back(self):
        """Withdraw the version that is in force. Alerts that were confirmed go on standing."""
        for each in (a for a in self.alerts if a.version == self.version):
            case, each.withdrawn = self.cases.get(each.player, Case()), each.retracted is not None
            if each.live and not (case.verdict == "confirmed" and each in case.covered):
                each.retracted = 0
        self.version = None

    def forget(self, player):
        self.alerts = [each for each in self.alerts if each.player != player]
        self.cases.pop(player, None)
        self._exempt_until.pop(player, None)

    def mark_wrong(self, session):
        self._clear([each for each in self.alerts if each.session == session])

    def decide(self, verb, name):
        case = self.cases[name]
        if name == SEGMENT:
            own = [a for a in self.alerts if a.shadow == "drift" or a.raised_from]
        else:
            own = [a for a in self.alerts if a.player == name]
        if verb == "clear":
            sessions = {a.session for a in own if a.live or name == SEGMENT}
            return self._clear([a for a in own if a.session in sessions], name)
        for each in own:
            if each.retracted in case.clearings and not each.withdrawn:
                raises = name == SEGMENT and each.raised_from
                if not raises or (verb == "confirm" and (each.shadow or not self._spared(each))):
                    each.retracted = None
        if verb == "reopen":
            case.state, case.had_alerts = "open", bool(self.live(name))
            return None
        for each in self.waiting() if name == SEGMENT else ():
            if all(other.raised_from is not each for other in self.alerts):
                shadow = "exempt" if self._spared(each) else None
                raised = Alert(each.session, each.player, shadow, each.played, raised_from=each)
                self.alerts.append(raised)
        return self._record(name, "confirmed", self.live(name))

    def assess(self):
        """What the indexer makes of the alerts as they now stand."""
        for player in {a.player for a in self.live()} | self.cases.keys() - {SEGMENT}:
            case, live = self.cases.setdefault(player, Case()), set(self.live(player))
            withdrawn = case.had_alerts and not live
            if case.state == "open":
                case.state = "lapsed" if withdrawn else "open"
            elif (withdrawn or live - case.covered) if case.state == "confirmed" else live:
                case.state, case.clearings = "open", set()
            if case.state == "open":
                case.had_alerts = bool(live)

    def _held(self):
        return [each for each in self.alerts if each.shadow == "drift"]

    def _spared(self, alert):
        return alert.played < self._exempt_until.get(alert.player, 0)

    def _clear(self, alerts, name=None):
        number, accusing = next(self._clock), [each for each in alerts if each.live]
        for each in alerts:
            each.retracted = number if each.retracted is None else each.retracted
        for subject in {name, *(each.player for each in accusing)} - {None}:
            case = self.cases[subject]
            if subject == name or not self.live(subject):
                case.clearings.add(number)
                self._record(subject, "cleared", [a for a in accusing if a.player == subject])

    def _record(self, name, verdict, covered):
        case = self.cases[name]
        case.state = case.verdict = verdict
        case.had_alerts, case.covered = bool(covered), case.covered | set(covered)
        self.decisions[name].append(verdict)
