"""The served path's trials, as tables."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from detector.points import HUMAN
from replay.evaluation.touch import stress
from replay.evaluation.touch.datasets import Kind, Origin
from replay.evaluation.touch.figures import (
    alerted_by,
    commonest,
    f1,
    false_alerts,
    families,
    flagged,
    mean,
    ratio,
    recall,
)
from replay.evaluation.touch.trials import (
    GROWN,
    NO_HUMANS,
    NO_SETUP,
    PATTERNS,
    REFERENCE,
    SHOTS,
    Trial,
    Trials,
    group,
)
from replay.playback.tables import Table

LONG = 500
"""Events from which a session is long."""
_HONEST_SETUPS = (NO_SETUP, REFERENCE, PATTERNS, stress.SMALL_REFERENCE)

Row = tuple[str, ...]


def tabulate(trials: Trials) -> Iterator[Table]:
    yield from (_people(trials), _clients(trials), _no_example(trials))
    yield _patterns("A pattern from examples", trials, (*SHOTS, GROWN))
    yield _gathered(trials)
    yield by_family(trials, "Each family", pooled)
    yield by_family(trials, "Each data set", lambda kind: (kind.origin, kind.data_set))
    yield from (_names(trials), _without_humans(trials))
    yield _patterns("Harder conditions", trials, stress.CONDITIONS)
    yield from (_ordinary(trials), _late(trials))


def pooled(kind: Kind) -> Row:
    """Generated families of one transform are pooled over the data sets."""
    generated = kind.origin in (Origin.GENERATED, Origin.RESERVED)
    return kind.origin, kind.name if generated else f"{kind.data_set}: {kind.name}"


def _by_origin(trials: Sequence[Trial]) -> list[tuple[Origin, list[Trial]]]:
    groups = group(trials, lambda trial: trial.kind.origin)
    return [(origin, groups[origin]) for origin in Origin if origin in groups]


def _cheats(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.cheat]


def _honest(title: str, trials: Trials, rows_of: Callable[[Trial], Sequence[str]]) -> Table:
    """`rows_of` names the rows in which an honest trial counts. Totals come last."""
    cells: dict[str, dict[str, list[Trial]]] = {}
    for setup in _HONEST_SETUPS:
        for trial in trials[setup]:
            for name in () if trial.cheat else rows_of(trial):
                cells.setdefault(name, {}).setdefault(setup, []).append(trial)
    setups, rows = [s for s in _HONEST_SETUPS if any(s in row for row in cells.values())], []
    for name in sorted(cells, key=lambda name: name.startswith("All ")):
        every = [trial for some in cells[name].values() for trial in some]
        where = commonest(trial.kind.data_set for trial in every if trial.outcome.alerts)
        shares = [flagged(cells[name].get(setup, ())) for setup in setups]
        rows.append((name, alerted_by(every), where, *(share.tally() for share in shares)))
        if name.startswith("All "):
            rows.append(("  per 1,000", "", "", *(share.per(1000, 1) for share in shares)))
    return Table(title, ("Sessions", "Alerted by", "In", *setups), rows, 3)


def _people(trials: Trials) -> Table:
    def rows_of(trial: Trial) -> Sequence[str]:
        if trial.kind.name != HUMAN:
            return ()
        total = f"All {trial.kind.origin}"
        long = [f"{total}, {LONG} events or more"] * (trial.outcome.events >= LONG)
        return trial.kind.data_set, total, *long

    return _honest("Whole honest sessions that were flagged", trials, rows_of)


def _clients(trials: Trials) -> Table:
    def rows_of(trial: Trial) -> Sequence[str]:
        reserved = " (reserved)" * (trial.kind.origin is Origin.RESERVED)
        kind = trial.kind.name + reserved
        return () if trial.kind.name == HUMAN else (kind, f"All clients and hands{reserved}")

    return _honest("Honest play with generated clients and hands that was flagged", trials, rows_of)


def _gathered(trials: Trials) -> Table:
    rows = []
    for cheat, tried in trials.gathered.items():
        taken = [(kind, each) for kind, some in tried for each in some]
        honest = sum(each.label == HUMAN for _, each in taken)
        other = sum(each.label not in (HUMAN, kind.name) for kind, each in taken)
        counts = len(tried), sum(bool(some) for _, some in tried), len(taken), honest, other
        rows.append(("A cheat" if cheat else "Honest play", *(f"{count:,}" for count in counts)))
    header = ("The example", "Tried", "Grew", "Sessions taken", "Honest ones", "Other cheats")
    return Table("One example, grown from the history", header, rows)


def _no_example(trials: Trials) -> Table:
    alone, rows = _by_origin(_cheats(trials[NO_SETUP])), []
    known = dict(_by_origin(_cheats(trials[REFERENCE])))
    for origin, some in alone:
        means = mean(some, recall), mean(known.get(origin, ()), recall)
        rows.append((origin, str(len(families(some))), *means))
    header = ("Cheats", "Families", NO_SETUP, REFERENCE)
    return Table("Caught with no example: mean recall", header, rows)


def _patterns(title: str, trials: Trials, setups: Sequence[str | int]) -> Table:
    """The last column is the F1 of a row's own families under the first set-up."""
    rows = []
    for origin, first in _by_origin(trials[setups[0]]):
        for setup in setups:
            if some := [trial for trial in trials[setup] if trial.kind.origin == origin]:
                kinds = {trial.kind for trial in some}
                refused = np.mean([trial.refused for trial in some if trial.cheat])
                same = mean([trial for trial in first if trial.kind in kinds], f1).split()[0]
                figures = mean(some, f1), mean(some, recall), false_alerts(some), f"{refused:.0%}"
                rows.append((origin, str(setup), str(len(kinds)), *figures, same))
    header = ("Cheats", "Examples", "Families", "F1", "Any alert", "False per 1,000", "Refused")
    return Table(title, (*header, f"F1 at {setups[0]}"), rows, 2)


def by_family(trials: Trials, title: str, key: Callable[[Kind], Row]) -> Table:
    setups = [_cheats(trials[NO_SETUP]), _cheats(trials[REFERENCE]), *(trials[n] for n in SHOTS)]
    alone, known, *taught = (group(some, lambda trial: key(trial.kind)) for some in setups)
    rows = []
    for name in sorted(alone):
        shares = flagged(alone[name]), flagged(known.get(name, ()))
        scores = [[f1(family) for family in families(each.get(name, ()))] for each in taught]
        caught = f"{shares[0].sessions:,}", *(share.per(100, 0) for share in shares)
        means = (f"{np.mean(each):.2f}" if each else "-" for each in scores)
        rows.append((*name, alerted_by(known.get(name, alone[name])), *caught, *means))
    header = ("Cheats", "Name", "Alerted by", "Sessions", f"{NO_SETUP}, %", f"{REFERENCE}, %")
    caption = "The share caught with no example, then F1 from examples."
    return Table(title, (*header, *(f"F1 from {shots}" for shots in SHOTS)), rows, 3, caption)


def _names(trials: Trials) -> Table:
    def row(setup: str, cheats: str, some: list[Trial], right: Callable[[Kind], str | None]) -> Row:
        caught, alerts, named = (
            [sum(map(count, family)) for family in families(some)]
            for count in (
                lambda trial: bool(trial.outcome.alerts),
                lambda trial: len(trial.outcome.alerts),
                lambda trial: right(trial.kind) in trial.outcome.alerts,
            )
        )
        pairs = zip(alerts, caught, strict=True), zip(named, alerts, strict=True)
        return setup, cheats, alerted_by(some), *(ratio(list(each)) for each in pairs)

    rows = [
        row(PATTERNS, origin, some, lambda kind: kind.name)
        for origin, some in _by_origin(_cheats(trials[PATTERNS]))
    ]
    for origin, some in _by_origin(_cheats(trials[REFERENCE])):
        by_pattern = group((t for t in some if t.kind.pattern), lambda t: str(t.kind.pattern))
        rows += [
            row(REFERENCE, f"{origin}: {name}", by_pattern[name], lambda kind: kind.pattern)
            for name in sorted(by_pattern)
        ]
    header = ("Set-up", "Cheats", "Alerted by", "Alerts a session", "Right name")
    return Table("Alerts for each caught session, and their names", header, rows, 3)


def _without_humans(trials: Trials) -> Table:
    rows = [
        (f"{kind.data_set}: {kind.name}", client, alerted_by(some), flagged(some).tally(), judged)
        for client in NO_HUMANS
        for kind, some in group(trials[client], lambda trial: trial.kind).items()
        for judged in [str(sum(trial.outcome.events > 0 for trial in some))]
    ]
    header = ("Label", "Client", "Alerted by", "Flagged", "Judged")
    return Table("Data sets with no people, with no set-up", header, sorted(rows), 3)


def _ordinary(trials: Trials) -> Table:
    rows = []
    for name in stress.ORDINARY:
        for origin, some in _by_origin(trials[name]):
            refused = [family[0].refused for family in families(some)]
            rows.append((origin, name, f"{sum(refused)} of {len(refused)}", false_alerts(some)))
    header = ("People", "Published", "Refused", "False per 1,000")
    return Table("Ordinary play published as a cheat", header, rows, 2)


def _late(trials: Trials) -> Table:
    rows = []
    for name in (stress.AT_ONCE, stress.LATE):
        for origin, some in _by_origin(trials[name]):
            delays = [trial.outcome.alerts[trial.kind.name] for trial in some if trial.named]
            median = f"{np.median(delays):.0f}" if delays else "-"
            rows.append((origin, name, f"{len(delays)} of {len(some)}", median))
    caption = f"Honest hours that were flagged: {flagged(trials[stress.HONEST_HOUR]).tally()}."
    header = ("Cheats", "Start", "Named", "Median events")
    return Table("Late starts", header, sorted(rows), 2, caption)
