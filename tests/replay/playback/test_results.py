from html.parser import HTMLParser

import pytest

from detector.interface import Summary
from replay.playback.outcome import Outcome, Verdict
from replay.playback.report import render_report
from replay.playback.report.curves import draw_curves
from replay.playback.report.drawings import draw_galleries
from replay.playback.scenario import Scenario
from replay.playback.scores import score
from replay.playback.tables import Table, tabulate
from replay.playback.terminal import Terminal

HOSTILE = "\"'><script>alert(1)</script>[bold]{{7*7}}\x1b[2J\u202e"


@pytest.fixture
def outcome(entry):
    """Make an outcome from rows of (label, events at each alert, margin or None if unjudged)."""

    def make(rows, pattern="macro", name="game", unscored=()):
        verdicts = [
            Verdict(
                entry(f"{name}{number}", label),
                summary=Summary(30, 30, *((0, "too_few_events") if margin is None else (1, None))),
                alerts=alerts,
                margins={} if margin is None else {pattern: margin},
            )
            for number, (label, alerts, margin) in enumerate(rows)
        ]
        traffic = [verdict.entry for verdict in verdicts]
        scenario = Scenario(name, False, traffic, unscored=frozenset(unscored))
        return Outcome(scenario, verdicts, {False: (pattern,)}, {}, 1.0, "m", [name])

    return make


MIXED = [
    ("macro", {"macro": 20}, 3.0),
    ("macro", {"macro": 30}, 1.0),
    ("macro", {}, -1.0),
    ("macro", {}, None),
    ("human", {"macro": 25}, 2.0),
    *[("human", {}, -2.0)] * 3,
    ("human", {}, None),
    ("cheating", {"macro": 20}, 5.0),
    (None, {"macro": 20}, 5.0),
]


def test_an_alert_with_the_wrong_name_is_imprecise_but_is_no_false_alert(outcome):
    (macro,) = score(outcome(MIXED))
    assert (macro.precision, macro.recall, macro.f1) == pytest.approx((2 / 4, 2 / 4, 4 / 8))
    assert macro.false_per_thousand == 250
    assert macro.events_to_alert == 25
    assert macro.misnamed == 1


def test_sessions_of_players_who_taught_count_nowhere(outcome):
    (macro,) = score(outcome(MIXED, unscored=["game4"]))
    assert (macro.precision, macro.false_per_thousand) == (2 / 3, 0)


def test_a_label_without_a_pattern_still_shows_its_alerts(outcome):
    _, labels, unjudged = tabulate(outcome(MIXED))
    assert ("cheating", "macro 1", "1", "1", "1") in labels.rows
    assert ("human", "macro 1", "5", "4", "1") in labels.rows
    assert unjudged.rows == [("fewer than 20 events", "game3, game8", "2")]


def test_a_curve_passes_through_the_threshold_in_force(outcome):
    rightly_named = ("cheating", {"cheating": 20}, 4.0)
    (curve,) = draw_curves(score(outcome([*MIXED, rightly_named])))["macro"]
    assert (curve.score.recall, curve.score.precision) in curve.corners
    assert curve.average_precision == pytest.approx((1 / 2 + 2 / 4 + 3 / 5 + 4 / 10) / 4)


def test_drawings_are_sorted_by_verdict_and_end_at_the_alert(outcome):
    galleries = {gallery.title: gallery for gallery in draw_galleries(outcome(MIXED))}
    assert {title: gallery.sessions for title, gallery in galleries.items()} == {
        "Caught": 3,
        "Missed": 2,
        "Wrongly flagged": 1,
        "Flagged, without a label": 1,
    }
    assert len(galleries["Wrongly flagged"].drawings[0][1].strokes) == 25


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.structure, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.structure.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def named(outcome, name):
    return outcome([(name, {name: 20}, 1.0), (name, {}, None), ("human", {}, -1.0)], name, name)


def test_hostile_names_stay_text_in_a_self_contained_page(outcome):
    page = Page(render_report(named(outcome, HOSTILE)))
    assert page.structure == Page(render_report(named(outcome, "bot"))).structure
    assert "<script>alert(1)</script>[bold]{{7*7}}\\x1b[2J\\u202e" in page.text
    assert not {"script", "link", "img"} & {tag for tag, _ in page.structure}
    assert not {"src", "href"} & {name for _, names in page.structure for name in names}


def test_hostile_names_stay_text_on_the_terminal(outcome, capsys):
    Terminal().show(tabulate(named(outcome, HOSTILE)))
    shown = capsys.readouterr().out
    assert "[bold]{{7*7}}\\x1b[2J\\u202e" in shown
    assert not {"\x1b", "\u202e"} & set(shown)


@pytest.mark.parametrize("name", ["naturalmousemotion", "a name of very many words " * 3 + "more"])
def test_names_and_figures_are_whole_at_80_columns(capsys, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    header = ("Pattern", "Update", "Caught", "Precision", "Recall", "F1", "False per 1,000")
    row = (name, "before", "100/120", "0.99", "0.83", "0.90", "0.6", "12", "24")
    Terminal().show([Table("Patterns", (*header, "Other cheats", "Events"), [row], 2)])
    line = capsys.readouterr().out.splitlines()[-1]
    assert line.split() == " ".join(row).split()
    assert len(line) <= max(80, len(name) + 62)
