"""The one check of every change: who would stop being caught, and who would start."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from scipy.special import bdtrc

from detector.errors import TapwatchError
from detector.interface import RECORDING
from streams.curation.known import Known, Sample
from streams.curation.wording import listed
from streams.patterns import records
from streams.patterns.edit import Edit
from streams.patterns.fitter import Fitter, NoReferenceError
from streams.patterns.flags import Flags, Mask, is_replayed, rejudge
from streams.patterns.heads import SHIPPED, Heads
from streams.patterns.scorers import fitter_in_force

LOST_ALERTS = 0.05
"""The share of a pattern's unreviewed alerts that a change may lose. Some are marginal."""
SURPRISING_SHARE, _CHANCE = 0.1, 0.01
"""A change is surprising if it newly flags over this share of players, beyond this chance."""
_CHEATS = {"example": "Examples", "confirmed": "Confirmed cheats", "alerted": "Recent alerts"}


@dataclass
class Report:
    """`objections` and `surprise` name no session or player, because the log may keep them."""

    lines: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)
    surprise: str | None = None
    unread: str | None = None
    """The objection that nothing could be checked, with the cause."""
    weakened: list[str] = field(default_factory=list)
    """The known cheats that some head would stop flagging, even if another still does."""


def check(
    known: Known,
    edit: Edit,
    budget: float,
    released: Callable[[Sample], bool] = lambda _: False,
    pattern: str | None = None,
    live_until: float = -1,
) -> Report:
    """Judge what is known by the live heads, before the edit and after it.

    `released` says which known cheats the change is meant to let go. `pattern` is the one whose
    examples the change puts in force, if any. If that was in force before, `live_until` is when it
    was removed: it has already had its chance to accuse the sessions that were played by then.
    """
    old, new = (fitter_in_force(known.connection, each) for each in (edit.fitter, edit.result()))
    before, after, report = heads_of(old), heads_of(new), Report()
    for path, cause in after.refused.items():
        if path not in before.refused:
            report.objections.append(f"{path.rpartition('/')[2]} would not fit ({cause})")
    try:
        samples = known.samples()
    except TapwatchError as error:
        report.unread = f"the check cannot read alerts and reviewers' decisions ({error})"
        report.objections.append(report.unread)
        return report
    # Both sides get the same share, so that one more pattern does not count as lost alerts.
    share = budget / max(len(before.heads), len(after.heads), 1)
    first = {f"before/{name}": head for name, head in before.live.items()}
    second = {f"after/{name}": head for name, head in after.live.items()}
    plays = [each.plays for each in samples]
    if old.scorer.model == new.scorer.model:  # Each session is then embedded only once.
        flags = rejudge(new.scorer, plays, first | second, share)
    else:
        flags = rejudge(new.scorer, plays, second, share)
        flags.by_head.update(rejudge(old.scorer, plays, first, share).by_head)
        report.lines.append(
            f"Workers would move from model {old.scorer.model} to {new.scorer.model}."
        )
    for name, heads in ((f"before/{RECORDING}", before.live), (f"after/{RECORDING}", after.live)):
        replayed = [any(is_replayed(alert, heads) for alert in each.alerts) for each in samples]
        flags.by_head[name] = flags.by(name) | np.array(replayed, np.bool_)
    was, now = flags.by_any("before/"), flags.by_any("after/")
    meant = np.array([released(each) for each in samples], np.bool_)
    for kind in _CHEATS:
        _cheats(report, kind, samples, _are(samples, kind) & was, ~now, meant)
    cheats = _are(samples, *_CHEATS) & ~meant
    weaker = [flags.by(f"before/{name}") & ~flags.by(f"after/{name}") for name in before.live]
    report.weakened = _names(samples, cheats & np.any([~cheats, *weaker], axis=0))
    _cleared(report, samples, now & ~was, live_until)
    started = now & ~was | flags.by(f"after/{pattern}") & ~flags.by(f"before/{pattern}")
    expected = {each.owner for each in compress(samples, _are(samples, *_CHEATS))}
    if pattern in after.live:
        manifest = new.catalog.manifest(edit.patterns + pattern, after.versions[pattern])
        expected |= {manifest.owners.get(blob) for blob in manifest.blobs}
        _own_examples(report, new, manifest.blobs, {pattern: after.heads[pattern]}, share)
    _recent(report, samples, flags, started, expected, known.traffic.source)
    report.lines += sorted(known.traffic.notes)
    return report


def heads_of(fitter: Fitter) -> Heads:
    try:
        return fitter.heads()
    except NoReferenceError as error:  # Until this model has a reference, it catches nobody.
        return Heads({}, {}, SHIPPED, {"the reference": str(error)})


def _are(samples: Sequence[Sample], *kinds: str) -> Mask:
    return np.array([each.kind in kinds for each in samples], np.bool_)


def _names(samples: Sequence[Sample], mask: Mask) -> list[str]:
    return list(dict.fromkeys(each.name for each in compress(samples, mask)))


def _cheats(
    report: Report, kind: str, samples: Sequence[Sample], caught: Mask, missed: Mask, meant: Mask
) -> None:
    if not caught.any():
        return
    lost, total = _names(samples, caught & missed), caught.sum()
    said = f"{_CHEATS[kind]}: {len(lost):,} of {total:,} would stop being caught"
    report.lines.append(f"{said}{listed(lost)}")
    unmeant = caught & missed & ~meant
    if kind == "alerted":
        totals, losses = (
            Counter(each.alerts[-1].pattern for each in compress(samples, mask))
            for mask in (caught, unmeant)
        )
        if all(count <= LOST_ALERTS * totals[name] for name, count in losses.items()):
            return
    if unmeant.any():
        what = _CHEATS[kind].lower()
        report.objections.append(f"{unmeant.sum():,} of {total:,} {what} would stop being caught")


def _cleared(report: Report, samples: Sequence[Sample], started: Mask, after: float) -> None:
    if total := len(_names(samples, cleared := _are(samples, "cleared"))):
        accused = _names(samples, cleared & started)
        said = f"Cleared sessions: {len(accused):,} of {total:,} would start being flagged"
        report.lines.append(f"{said}{listed(accused)}")
        later = np.array([each.time > after for each in samples], np.bool_)
        if accused := _names(samples, cleared & started & later):
            report.objections.append(
                f"{len(accused):,} of {total:,} cleared sessions would be accused"
            )


def _own_examples(
    report: Report, fitter: Fitter, blobs: Sequence[str], head: Mapping[str, Any], share: float
) -> None:
    (name,), examples = head, [[records.unpack_example(fitter.catalog.blobs[n])] for n in blobs]
    flags = rejudge(fitter.scorer, examples, head, share)
    if 2 * (passed := flags.by(name).sum()) < (judged := flags.judged.sum()):
        report.objections.append(f"{name} would catch only {passed} of its own {judged} examples")


def _recent(
    report: Report,
    samples: Sequence[Sample],
    flags: Flags,
    new: Mask,
    expected: Collection[str | None],
    source: str,
) -> None:
    """Report the recent play that would be flagged. Machines and `expected` players are fine."""
    if not (recent := _are(samples, "recent") & flags.judged).any():
        return report.lines.append("Recent sessions: there are none to check against.")
    started = _names(samples, recent & new)
    said = f"Recent sessions, from {source}: {len(started):,} of {recent.sum():,} would start"
    report.lines.append(f"{said} being flagged{listed(started)}")
    players, flagged = (
        len({each.owner for each in compress(samples, mask & ~flags.plain)}.difference(expected))
        for mask in (recent, recent & new)
    )
    if flagged and bdtrc(flagged - 1, players, SURPRISING_SHARE) < _CHANCE:
        report.surprise = (
            f"it would flag {flagged:,} of {players:,} recent players who have no alert"
            f" ({flagged / players:.0%}), which is more than a cheat is likely to explain"
        )
    return None
