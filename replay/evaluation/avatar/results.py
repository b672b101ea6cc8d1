"""What the study measured, and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from replay.evaluation.avatar.live import DRAWS, SOON, Live
from replay.evaluation.avatar.methods import METHODS, SERVED
from replay.evaluation.avatar.rates import Trial
from replay.evaluation.avatar.trials import NOISY, SHORT
from replay.playback.tables import Table

FORMAT = 2
RATES = {
    "error": "Error",
    "false_positives": "False positives",
    "false_negatives": "False negatives",
}
_OWN = "The served method, as it does live, also fits noisy copies of its clean examples."
_THIRDS = "From a third: tested on the new maps, trained on only a third of the others."
_HEADINGS = ("kNN", "Linear SVM", "RBF SVM", "Isomap kNN", "Isomap SVM", "Movement SVM", "Served")


@dataclass(frozen=True)
class Results:
    simulated: bool
    seed: int
    sides: dict[str, dict[str, dict[str, int]]]
    """Players, maps and traces, by side of the split and by humans or bots."""
    lengths: list[Trial]
    noise: dict[str, list[Trial]]
    """By kind of noise, with noisy bots to train on."""
    unseen_noise: dict[str, list[Trial]]
    maps: list[Trial]
    controls: list[Trial]
    live: Live
    format: int = FORMAT


def tabulate(results: Results) -> list[Table]:
    """Every table that has rows."""
    noise, unseen = (
        [
            (f"{kind}, {trial.condition}", trial)
            for kind, trials in kinds.items()
            for trial in trials
        ]
        for kinds in (results.noise, results.unseen_noise)
    )
    lengths, maps, controls = (
        [(trial.condition, trial) for trial in trials]
        for trials in (results.lengths, results.maps, results.controls)
    )
    tables = [
        _sides(results),
        *[_compare(f"{words} by length of play", lengths, rate) for rate, words in RATES.items()],
        _compare(f"Error at {NOISY} s with noise on the bots' paths, also in training", noise),
        _compare(f"Error at {NOISY} s with noise on the test bots alone", unseen, caption=_OWN),
        _compare(f"Error at {SHORT} s across maps", maps, caption=_THIRDS),
        _compare(f"Error at {SHORT} s under the controls", controls),
        _served([*lengths, *controls[1:]]),
        _caught(results.live),
        _flagged(results.live),
    ]
    mark = " (simulated)" if results.simulated else ""
    return [
        Table(table.title + mark, table.header, table.rows, table.text_columns, table.caption)
        for table in tables
        if table.rows
    ]


def _sides(results: Results) -> Table:
    rows = [
        (f"{side}, {who}", *map(str, counts.values()))
        for side, kinds in results.sides.items()
        for who, counts in kinds.items()
    ]
    caption = "The sides share no player, and no map where a label has several."
    return Table("The split", ("Side", "Players", "Maps", "Traces"), rows, caption=caption)


def _compare(
    title: str, trials: Sequence[tuple[str, Trial]], rate: str = "error", caption: str = ""
) -> Table:
    rows = [
        (name, *[f"{100 * getattr(trial.rates[method], rate):.1f}" for method in METHODS])
        for name, trial in trials
    ]
    return Table(f"{title} (% per player)", ("", *_HEADINGS), rows, caption=caption)


def _served(trials: Sequence[tuple[str, Trial]]) -> Table:
    header = ("", "Humans", "Bots", "Error", "95% interval", "False positives", "False negatives")
    rows: list[tuple[str, ...]] = []
    for name, trial in trials:
        own = trial.rates[SERVED]
        interval = "{:.1%} to {:.1%}".format(*own.error_interval)
        split = f"{own.false_positives:.1%}", f"{own.false_negatives:.1%}"
        rows.append(
            (name, str(trial.humans), str(trial.bots), f"{own.error:.1%}", interval, *split)
        )
    return Table("The served method in detail", header, rows)


def _caught(live: Live) -> Table:
    rows: list[tuple[str, ...]] = [
        (
            f"{each.label}, {each.head}",
            each.condition,
            f"{each.soon:.0%}",
            f"{each.ever:.0%}",
            "-" if each.seconds_to_alert is None else f"{each.seconds_to_alert:.0f}",
        )
        for each in live.caught
    ]
    header = ("Bot and head", "Condition", f"Within {SOON} s", "Ever", "Seconds")
    caption = (
        f"Whole sessions, and {DRAWS} draws of the examples, each from one map. A refused draw"
        " catches nothing. Seconds: the median play to an alert."
    )
    return Table("Bots caught live under the false-alert budget", header, rows, 2, caption)


def _flagged(live: Live) -> Table:
    rows: list[tuple[str, ...]] = [
        (
            each.condition,
            str(each.sessions),
            str(each.by_anomaly),
            f"{each.by_patterns}/{each.sessions * each.patterns}",
            f"{each.least_margin:.1f}",
        )
        for each in live.flagged
    ]
    header = ("Condition", "Judged", "By anomaly", "By patterns", "Least margin")
    caption = "Each drawn pattern judges every session. Margins are in nats below the threshold."
    return Table("Honest sessions flagged live", header, rows, caption=caption)
