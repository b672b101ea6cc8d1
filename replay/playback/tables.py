"""A replay's results as tables of plain text, for the terminal and the report alike."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from detector.interface import UNJUDGED
from replay.playback.outcome import Outcome, Verdict
from replay.playback.scores import Score, score

UNLABELLED = "(no label)"
_FARMS_SHOWN = 20


@dataclass(frozen=True)
class Table:
    """The first `text_columns` columns hold words, the rest numbers."""

    title: str
    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    text_columns: int = 1
    caption: str = ""


def tabulate(outcome: Outcome) -> list[Table]:
    """Every table that has rows."""
    tables = [make(outcome) for make in (_patterns, _labels, _farms, _unjudged, _faults)]
    return [table for table in tables if table.rows]


def totals(outcome: Outcome) -> str:
    scenario, alerts = outcome.scenario, sum(len(each.alerts) for each in outcome.verdicts)
    kind = "simulated points" if scenario.simulated else "points"
    return (
        f"All {scenario.points:,} {kind} of {len(scenario.traffic):,} sessions arrived, "
        f"in {outcome.seconds:.1f} s: {scenario.points / outcome.seconds:,.0f} points per second. "
        f"Alerts: {alerts:,}."
    )


def phase(updated: bool) -> str:
    return "after" if updated else "before"


def _patterns(outcome: Outcome) -> Table:
    phased = len(outcome.patterns) > 1
    names = ("Pattern", "Update") if phased else ("Pattern",)
    figures = ("Caught", "Precision", "Recall", "F1", "False per 1,000", "Other cheats", "Events")
    rows = [
        (each.pattern, phase(each.updated))[: len(names)] + _figures(each)
        for each in score(outcome)
    ]
    caption = (
        "False alerts are on judged human sessions. Other cheats: alerts on sessions of another "
        "cheat. Both count against precision. Events: the median seen until the alert."
    )
    if phased:
        caption += " A session counts as before or after the update by when it ended."
    labelled = any(each.entry.label for each in outcome.scored)
    title = f"Patterns: {outcome.scenario.title}"
    return Table(title, names + figures, rows if labelled else [], len(names), caption)


def _figures(each: Score) -> tuple[str, ...]:
    return (
        f"{each.caught}/{len(each.cheats)}" if each.cheats else "-",
        _number(each.precision, ".2f"),
        _number(each.recall, ".2f"),
        _number(each.f1, ".2f"),
        _number(each.false_per_thousand if each.in_force else None, ".1f"),
        _number(each.misnamed if each.in_force else None, ","),
        _number(each.events_to_alert, ".0f"),
    )


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _labels(outcome: Outcome) -> Table:
    groups: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in outcome.scored:
        groups[verdict.entry.label or UNLABELLED].append(verdict)
    rows = [(label, *_alerted(verdicts)) for label, verdicts in sorted(groups.items())]
    header = ("Label", "Alerted by", "Sessions", "Judged", "Any alert")
    return Table(f"Labels: {outcome.scenario.title}", header, rows, text_columns=2)


def _alerted(verdicts: list[Verdict]) -> tuple[str, ...]:
    patterns = Counter(pattern for each in verdicts for pattern in sorted(each.alerts))
    return (
        ", ".join(f"{pattern} {count:,}" for pattern, count in patterns.most_common()) or "-",
        f"{len(verdicts):,}",
        f"{sum(each.judged for each in verdicts):,}",
        f"{sum(bool(each.alerts) for each in verdicts):,}",
    )


def _farms(outcome: Outcome) -> Table:
    rows = [
        (
            ", ".join([each.name for each in farm.members if not each.accused][:3]) or "-",
            ", ".join([each.name for each in farm.members if each.accused][:3]),
            f"{len(farm.members):,}",
        )
        for farm in outcome.farms[:_FARMS_SHOWN]
    ]
    caption = "The account that played first is linked but not accused: it may be the author."
    header = ("Played first", "Copies, for example", "Accounts")
    return Table("The largest farms", header, rows, 2, caption)


def _unjudged(outcome: Outcome) -> Table:
    sessions = defaultdict(list)
    for each in outcome.verdicts:
        if each.summary and each.summary.unjudged:
            sessions[each.summary.unjudged].append(each.entry.session)
    rows: list[tuple[str, ...]] = [
        (UNJUDGED[reason], ", ".join(names[:3]), f"{len(names):,}")
        for reason, names in sorted(sessions.items())
    ]
    header = ("Why", "For example", "Sessions")
    return Table("Sessions that could not be judged", header, rows, text_columns=2)


def _faults(outcome: Outcome) -> Table:
    faults = sorted(outcome.faults.items())
    rows: list[tuple[str, ...]] = [(name.replace("_", " "), f"{n:,}") for name, n in faults]
    return Table("Data faults", ("Fault", "Count"), rows)
