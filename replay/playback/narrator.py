"""Telling what happens in a replay, as it happens."""

from collections.abc import Iterable, Sequence

from detector.points import HUMAN
from replay.playback.outcome import Verdict
from replay.playback.scenario import Scenario
from replay.playback.spool import Entry
from replay.playback.terminal import Terminal
from streams.farms.queries import Farm
from streams.lanes import Lane
from streams.messages import Alert


class Narrator:
    """`notes` keeps the lines that a reader of the report needs too."""

    def __init__(self, scenario: Scenario, terminal: Terminal) -> None:
        self.notes: list[str] = []
        self._scenario, self._terminal = scenario, terminal
        self._kind = "simulated " if scenario.simulated else ""
        self._unseen = set() if scenario.update_at is None else scenario.support.keys() - {HUMAN}
        self._told: set[str] = set()
        self._open_at_update: set[str] = set()

    def begin(self) -> None:
        scenario = self._scenario
        size = f"{len(scenario.traffic):,} sessions, {scenario.points:,} points"
        self._terminal.say(f"Replaying {scenario.title}: {size}.", "bold")
        if scenario.lane is Lane.POSITIONS:
            self._begin_avatars()
        elif scenario.simulated:
            self._terminal.say("NetEase's own data set is private: no real player is in this one.")
        for note in scenario.notes:
            self._note(note)

    def published_reference(self, sessions: int) -> None:
        self._note(f"Published the game's reference: {sessions:,} {self._kind}human sessions.")

    def published(self, label: str, sessions: int, seconds: float) -> None:
        examples = f"{sessions:,} {self._kind}example{'s' * (sessions != 1)}"
        self._note(f"Published {label} from {examples}: in force in {seconds:.1f} s.", "green")

    def refused(self, label: str, cause: Exception) -> None:
        what = "the reference" if label == HUMAN else f"the pattern {label}"
        self._note(f"Refused {what}: {cause}.", "red")

    def streaming(self, patterns: Iterable[str]) -> None:
        self._terminal.say(f"Traffic starts. In force: {', '.join(patterns) or 'no pattern'}.")

    def started(self, entry: Entry) -> None:
        if entry.label in self._unseen:
            self._unseen.remove(entry.label)
            self._terminal.say(f"A new cheat appears: {entry.label}. It has no pattern.", "yellow")

    def updating(self, started: Sequence[Verdict]) -> None:
        self._open_at_update = {each.entry.session for each in started if not each.summary}
        for label in self._scenario.support:
            ended = [each for each in started if each.summary and each.entry.label == label]
            if label != HUMAN and ended:
                unnoticed = sum(not each.alerts for each in ended)
                so_far = f"{unnoticed:,} of {len(ended):,} {label} sessions"
                self._note(f"Before the update, {so_far} drew no alert at all.", "yellow")
        self._note(f"Update in mid-stream, with {len(self._open_at_update):,} sessions open.")

    def alerted(self, alert: Alert, entry: Entry) -> None:
        """Tell of each pattern's first alert; in the story, its first on its own cheat."""
        story = self._scenario.update_at is not None
        if alert.pattern in self._told or (story and entry.label != alert.pattern):
            return
        self._told.add(alert.pattern)
        was_open = ", already open" if alert.session in self._open_at_update else ""
        where = f"{alert.session}{was_open}, at event {alert.events:,}"
        self._terminal.say(f"  Alerts begin for {alert.pattern}: {where}.", "cyan")

    def linked(self, farms: Sequence[Farm]) -> None:
        if farms:
            found = "a farm" if len(farms) == 1 else f"{len(farms):,} farms"
            accounts = sum(len(each.members) for each in farms)
            self._note(
                f"Found {found}: {accounts:,} {self._kind}accounts share recorded play.", "cyan"
            )

    def _begin_avatars(self) -> None:
        if self._scenario.simulated:
            self._terminal.say("These avatars come from a simulator: no real player is among them.")
        if HUMAN not in self._scenario.support:
            self._note(
                "No alert can be raised: games differ in units and speed, so avatars need the"
                " game's reference. Give human sessions with --examples, or use --shots.",
                "yellow",
            )

    def _note(self, text: str, style: str = "") -> None:
        self.notes.append(text)
        self._terminal.say(text, style)
