"""Marking an alert wrong: clearing its session, and learning from it where that is safe."""

from collections import defaultdict
from collections.abc import Sequence

from detector.errors import TapwatchError
from detector.interface import ANOMALY, DEFAULT_BUDGET
from streams.alerts.findings import Finding
from streams.cases.decisions import clear_session
from streams.cases.ledger import Ledger
from streams.curation.editor import Editor, Options, Outcome
from streams.curation.wording import listed
from streams.messages import Alert, join_label
from streams.patterns import records, versions
from streams.patterns.edit import Edit
from streams.patterns.fitter import Fitter
from streams.patterns.flags import rejudge

_INDISTINCT = "this play cannot be told from the cheat itself"


def mark_wrong(editor: Editor, ledger: Ledger, alert: Alert, options: Options) -> Outcome:
    """The check never refuses the clearing. It decides whether the session becomes a negative."""
    publisher = editor.publisher
    said = publisher.author, options.reason, options.dry_run
    if not (wrong := clear_session(ledger, publisher.catalog, alert.id, *said).retracted):
        return Outcome(done=["Its alerts have been retracted already."])

    def plan(edit: Edit) -> Outcome:
        outcome = _learn(editor, edit, wrong, options.force)
        for name in sorted({each.alert.pattern for each in wrong}):
            ids = [each.alert.id for each in wrong if each.alert.pattern == name]
            what = f"the alert {ids[0]}" if len(ids) == 1 else f"{len(ids):,} alerts"
            edit.note(f"marked {what} wrong", edit.patterns + name)
        return outcome

    try:
        outcome = editor.apply(plan, options)
    except TapwatchError as error:
        outcome = Outcome(done=[f"No pattern was changed, because {error}."])
    outcome.retracted = len(wrong)
    outcome.done.insert(0, f"Cleared {alert.session}. Alerts retracted: {len(wrong):,}.")
    return outcome


def _learn(editor: Editor, edit: Edit, wrong: Sequence[Finding], force: bool) -> Outcome:
    owners = {records.player_hash(each.alert.player or each.alert.session) for each in wrong}
    try:
        revised, outcome = _add_negatives(editor, edit, wrong, force), Outcome()
        for name, version in revised.items():
            old = edit.fitter.pointer(name).live
            ignored = 0 if old is None else _ignored(edit.fitter, name, old)
            if _ignored(edit.result(), name, version) > ignored and not force:
                raise TapwatchError(_INDISTINCT)
        report = editor.check(edit, lambda sample: sample.owner in owners)
        outcome.findings = report.lines
        if report.unread and not force:
            raise TapwatchError(report.unread)
        if report.weakened:
            cause = f"{len(report.weakened):,} known cheats would stop being flagged"
            if not force:
                raise TapwatchError(cause + listed(report.weakened).removesuffix("."))
            outcome.objections.append(cause)
    except TapwatchError as error:
        edit.clear()
        advice = "If this player will go on playing like this, use `tapwatch exempt`."
        return Outcome(done=[f"No pattern was changed, because {error}.", advice])
    outcome.done = [f"Version {v} of {name} has it as a negative." for name, v in revised.items()]
    outcome.version = next(iter(revised.values()))
    return outcome


def _ignored(fitter: Fitter, name: str, version: int) -> int:
    """How many of a version's negatives are too like its examples to be told from them."""
    head, reference = fitter.version(name, version, weak=True), fitter.reference()[1]
    return fitter.scorer.describe_head(head, reference, DEFAULT_BUDGET)["negatives_ignored"]


def _add_negatives(
    editor: Editor, edit: Edit, wrong: Sequence[Finding], force: bool
) -> dict[str, int]:
    """Return the patterns' new versions. Raises TapwatchError with the cause if there is none."""
    heads, plays = edit.fitter.heads(), editor.known.plays(wrong)
    share = editor.budget / max(len(heads.heads), 1)
    negatives: dict[str, dict[bytes, str]] = defaultdict(dict)
    cause = "its pattern is out of force, or none of its play is kept"
    for alert in (each.alert for each in wrong):
        name, own = alert.pattern, plays[alert.session]
        head = heads.heads.get(name, heads.heads.get(join_label("trial", name)))
        if not own or head is None:
            continue
        flags = rejudge(edit.fitter.scorer, [[play] for play in own], {name: head}, share)
        if flags.plain.any() and not force:
            cause = _INDISTINCT
        elif name == ANOMALY:
            cause = f"{ANOMALY} learns of cleared play from the next `tapwatch reference --live`"
        else:
            blob = records.pack_example(own[flags.by(name).argmax()])
            negatives[name][blob] = records.player_hash(alert.player or alert.session)
    if not negatives:
        raise TapwatchError(cause)
    examples = {records.digest(records.pack_example(p)) for own in plays.values() for p in own}
    return {
        name: versions.add_negatives(edit, name, blobs, examples)
        for name, blobs in negatives.items()
    }
