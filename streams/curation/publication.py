"""Publishing, promoting, removing and restoring a pattern."""

from collections.abc import Sequence

from detector.core.references import Member
from streams.base.logs import log
from streams.curation.check import Report
from streams.curation.editor import Editor, Options, Outcome
from streams.curation.input_tail import Seen
from streams.curation.wording import describe_draft, listed, members_named, version_name
from streams.patterns import versions
from streams.patterns.edit import Edit
from streams.patterns.publisher import Publisher
from streams.patterns.versions import Draft


def publish(
    editor: Editor,
    draft: Draft,
    options: Options,
    shadow: bool = False,
    relatives: Sequence[Seen] = (),
) -> Outcome:
    """A pattern that would flag a surprising share of players goes to shadow, unless forced.

    `relatives` are those of its examples that were gathered from the history.
    """
    name, facts = draft.name, describe_draft(editor.publisher, draft, editor.budget)
    if taken := members_named(Member(each.session, each.account) for each in relatives):
        said = f"Taken in from the history, as the same cheat{listed(taken, len(taken))}"
        facts.insert(0, said)

    def plan(edit: Edit) -> Outcome:
        pointer, weak = edit.fitter.pointer(name), shadow and draft.weakness
        version = versions.publish(edit, draft, shadow=bool(weak))
        report = Report() if weak else editor.check(edit, pattern=name)
        diverted = bool(report.surprise and not (shadow or options.force))
        outcome = Outcome([*facts], version=version, shadow=shadow or diverted)
        if weak:
            outcome.findings.append(f"It cannot go live, as {weak}.")
        elif outcome.shadow:  # It accuses nobody there, and the live version goes on catching.
            edit.clear()
            versions.publish(edit, draft, shadow=True)
            outcome.findings += ["If it were live:", *(f"  {line}" for line in report.lines)]
        else:
            outcome.take(report)
        where, count = " in shadow" if outcome.shadow else "", len(draft.manifest.blobs)
        outcome.done.append(
            f"Published {name}{where}, version {version}, from {count} example sessions."
        )
        if diverted:
            outcome.done.append(
                f"It is in shadow because {report.surprise}. Look at `tapwatch alerts --shadow`;"
                " if they are right, promote it with --force."
            )
        if pointer.live is not None and not outcome.shadow:
            outcome.done.append(f"It replaces version {version_name(pointer.live)}.")
        if pointer.trial is not None:
            outcome.done.append(f"The trial of version {pointer.trial} has ended.")
        return outcome

    return editor.apply(plan, options, editor.publisher.patterns + name)


def publish_checked(publisher: Publisher, draft: Draft, reason: str) -> int:
    """For `Publisher.publish_pattern`, whose caller reads no output."""
    outcome = publish(Editor(publisher), draft, Options(reason))
    if outcome.shadow:
        log.warning("published in shadow", pattern=draft.name, cause=" ".join(outcome.done))
    assert outcome.version is not None
    return outcome.version


def promote(editor: Editor, name: str, options: Options) -> Outcome:
    def plan(edit: Edit) -> Outcome:
        version = versions.promote(edit, name)
        outcome = Outcome(done=[f"{name} is live, at version {version}."], version=version)
        outcome.take(editor.check(edit, pattern=name))
        return outcome

    return editor.apply(plan, options, editor.publisher.patterns + name)


def remove(editor: Editor, name: str, options: Options, shadow: bool = False) -> Outcome:
    """Take the live version out of force, or else the one in shadow. Their alerts stand."""

    def plan(edit: Edit) -> Outcome:
        outcome = Outcome(shadow=versions.remove(edit, name, shadow))
        where = " from shadow" if outcome.shadow else ""
        outcome.done.append(f"Removed {name}{where}. `tapwatch patterns restore` undoes that.")
        if not outcome.shadow:
            outcome.take(editor.check(edit))
            if (trial := edit.fitter.pointer(name).trial) is not None:
                outcome.done.append(f"Version {trial} stays in shadow.")
        return outcome

    return editor.apply(plan, options, editor.publisher.patterns + name)


def restore(editor: Editor, name: str, options: Options, shadow: bool = False) -> Outcome:
    def plan(edit: Edit) -> Outcome:
        removed = edit.fitter.pointer(name).time
        version, in_shadow = versions.restore(edit, name, shadow)
        said = (
            f"{name} is {'in shadow' if in_shadow else 'live'}, at version {version_name(version)}."
        )
        outcome = Outcome(done=[said], version=version, shadow=in_shadow)
        if not in_shadow:
            outcome.take(editor.check(edit, pattern=name, live_until=1000 * removed))
        return outcome

    return editor.apply(plan, options, editor.publisher.patterns + name)
