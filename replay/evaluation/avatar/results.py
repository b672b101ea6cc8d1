"""What the study measured, and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from replay.evaluation.avatar.live import DRAWS, FewShot
from replay.evaluation.avatar.methods import METHODS, SERVED
from replay.evaluation.avatar.rates import Trial
from replay.evaluation.avatar.trials import NOISY, SHORT
from replay.playback.tables import Table

FORMAT = 1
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
    few_shot: list[FewShot]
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
        _few_shot(results.few_shot),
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


def _few_shot(results: Sequence[FewShot]) -> Table:
    figures = ("F1", "Lowest F1", "Recall", "False alerts", "Refused", "Seconds")
    rows: list[tuple[str, ...]] = [
        (
            each.label,
            str(each.shots),
            f"{1000 / each.tick_ms:g} Hz" if each.tick_ms else "own",
            *[f"{value:.2f}" for value in (each.f1, each.lowest_f1, each.recall)],
            f"{each.false_alerts}/{each.human_sessions}",
            str(each.refused),
            "-" if each.seconds_to_alert is None else f"{each.seconds_to_alert:.0f}",
        )
        for each in results
    ]
    caption = (
        f"Whole sessions, {DRAWS} draws of the examples. Seconds: the median play to an alert."
    )
    title = "Live alerts under the false-alert budget"
    return Table(title, ("Bot", "Traces", "Rate", *figures), rows, caption=caption)
