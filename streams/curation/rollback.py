"""Going back to an earlier pattern or reference, and retracting what only the later one raised."""

from collections.abc import Sequence

from msgspec.structs import replace

from detector.errors import TapwatchError
from detector.touch.packaged import PACKAGED
from streams.alerts.clearing import record_of, retraction
from streams.alerts.findings import Finding
from streams.base.clock import now
from streams.curation.editor import Editor, Options, Outcome
from streams.curation.known import Sample
from streams.patterns import records, versions
from streams.patterns.edit import Edit
from streams.patterns.flags import is_replayed, rejudge
from streams.patterns.heads import SHIPPED
from streams.patterns.records import Withdrawal
from streams.patterns.scorers import fitter_in_force

_MOST_SETTLED = 20_000
_SETTLED_SECONDS = 7 * 86_400
"""For this long, a withdrawal lists the alerts that it has dealt with, for late workers."""


def roll_back(editor: Editor, name: str, options: Options, to: int | None = None) -> Outcome:
    """Undo the live version's examples, or go to exactly version `to`."""
    path = editor.publisher.patterns + name

    def plan(edit: Edit) -> Outcome:
        target, withdrawn = versions.point_back(edit, name, to)
        return _withdraw(editor, edit, name, target, Withdrawal(path=path, versions=(*withdrawn,)))

    return editor.apply(plan, options, path)


def roll_back_reference(editor: Editor, options: Options) -> Outcome:
    """A model's first reference goes back to an earlier model's, and so do the workers."""
    path, model = editor.publisher.reference_path, editor.publisher.scorer.model

    def plan(edit: Edit) -> Outcome:
        models = list(PACKAGED)
        earlier = models[models.index(model) + 1 :] if model in models else []
        target, withdrawn = versions.point_reference_back(edit, earlier)
        return _withdraw(
            editor, edit, "The reference", target, Withdrawal(path=path, versions=(withdrawn,))
        )

    return editor.apply(plan, options, path)


def retract_version(editor: Editor, name: str, version: int, options: Options) -> Outcome:
    """Retract what still stands of a version that is not live, and that no live one would raise."""

    def plan(edit: Edit) -> Outcome:
        if versions.pointer_of(edit, name).live == version:
            raise TapwatchError(f"version {version} of {name} is live; roll it back or remove it")
        return _retract(editor, edit, Withdrawal(path=edit.patterns + name, versions=(version,)))

    return editor.apply(plan, options)


def _withdraw(
    editor: Editor, edit: Edit, name: str, target: int | None, withdrawal: Withdrawal
) -> Outcome:
    def released(sample: Sample) -> bool:
        """The withdrawn versions' own examples and unreviewed alerts are what is in doubt."""
        if sample.kind == "example":
            return withdrawal.path == f"{edit.patterns}{sample.pattern}"
        return sample.kind == "alerted" and all(map(withdrawal.covers, sample.alerts))

    report, outcome = editor.check(edit, released), _retract(editor, edit, withdrawal)
    states = {None: "out of force", SHIPPED: "back at the shipped version"}
    state = states.get(target, f"back at version {target}")
    withdrawn = ", ".join(map(str, withdrawal.versions)) or "none"
    outcome.done[0] = f"{name} is {state}. Versions withdrawn: {withdrawn}. {outcome.done[0]}"
    outcome.version = target
    outcome.take(report)
    return outcome


def _retract(editor: Editor, edit: Edit, withdrawal: Withdrawal) -> Outcome:
    """Deal with the alerts that are on the topics. Workers deal with those that they add later."""
    known, connection = editor.known, editor.publisher.connection
    covered = [each for each in known.findings if withdrawal.covers(each.alert)]
    doubted = [each for each in covered if each.stands or each.held_back]
    wrong = _not_raised(editor, edit, [e for e in doubted if e.alert.id not in known.confirmed])
    for each in known.with_evidence(wrong):
        taken_back = retraction(each.alert, edit.author, edit.reason, now(), cleared=False)
        edit.others.append(record_of(connection.topics, taken_back))
    edit.note(f"retracted alerts: {len(wrong):,}", withdrawal.path)
    for key, old in edit.catalog.withdrawals.items():
        if old.settled and old.time < edit.time - _SETTLED_SECONDS:
            edit.put(key, replace(old, settled=frozenset()))
    settled = frozenset(each.alert.id[: records.SETTLED_ID] for each in covered[-_MOST_SETTLED:])
    key = f"{records.WITHDRAWN}{records.last_number(edit.catalog.log) + 1}"
    edit.put(key, replace(withdrawal, settled=settled, **edit.signed))
    said = [f"Alerts retracted: {len(wrong):,}."]
    if kept := len(doubted) - len(wrong):
        said.append(f"Alerts that stand, as they are confirmed or would still be raised: {kept:,}.")
    return Outcome(done=said, retracted=len(wrong))


def _not_raised(editor: Editor, edit: Edit, doubted: Sequence[Finding]) -> list[Finding]:
    """The alerts that their own patterns would no longer raise.

    A session keeps its only alert if another pattern would flag it. One cheat draws one alert, so
    that other pattern never raised its own.
    """
    fitter = fitter_in_force(editor.publisher.connection, edit.result())
    heads, plays, in_doubt = fitter.heads(), editor.known.plays(doubted), set(doubted)
    sessions = [plays[each.alert.session] for each in doubted]
    share = editor.budget / max(len(heads.heads), 1)
    flags = rejudge(fitter.scorer, sessions, heads.live, share)
    own = [
        flags.by(each.alert.pattern)[row] or is_replayed(each.alert, heads.live)
        for row, each in enumerate(doubted)
    ]
    accused = {e.alert.session for e in editor.known.findings if e.stands and e not in in_doubt}
    accused |= {each.alert.session for each, raised in zip(doubted, own, strict=True) if raised}
    return [
        each
        for each, raised, flagged in zip(doubted, own, flags.by_any(), strict=True)
        if not raised and (not flagged or each.alert.session in accused)
    ]
