"""Forgetting a player."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from streams.curation.editor import CheckError, Editor, Options, Outcome
from streams.curation.exemptions import check_player
from streams.erasure.patterns import erase_examples, erase_member, order_erasure
from streams.patterns.edit import Edit
from streams.patterns.publisher import Publisher
from streams.patterns.records import player_hash, subject


def forget(
    editors: Sequence[Editor], player: str, options: Options, sessions: Collection[str] = ()
) -> Outcome:
    """`editors` has one for each lane in use. If the check objects in any, nothing is written.

    `sessions` are those that drew an alert before they named the player.
    """
    check_player(player)
    trial = _in_each_lane(editors, player, sessions, replace(options, dry_run=True))
    if options.dry_run:
        return trial
    if trial.objections and not options.force:
        raise CheckError(trial)
    return _in_each_lane(editors, player, sessions, options)


def seal(publisher: Publisher, player: str, seconds: float) -> None:
    """Write once more after `seconds`, the topic's segment.ms, so that Kafka starts a new segment.

    Kafka never compacts a topic's newest segment, and only a write can end that segment.
    """
    time.sleep(seconds + 0.1)
    publisher.commit(
        lambda edit: edit.note("left the deleted records to compaction", subject(player))
    )


def _in_each_lane(
    editors: Sequence[Editor], player: str, sessions: Collection[str], options: Options
) -> Outcome:
    total = Outcome(dry_run=options.dry_run)
    for editor in editors:
        outcome = _in_lane(editor, player, sessions, options, order=editor is editors[0])
        total.findings += outcome.findings
        total.objections += outcome.objections
        total.done += outcome.done
    return total


def _in_lane(
    editor: Editor, player: str, sessions: Collection[str], options: Options, order: bool
) -> Outcome:
    def plan(edit: Edit) -> Outcome:
        outcome, lane = Outcome(), edit.fitter.lane
        if order:
            outcome.done.append(
                "Workers delete the player's sessions once they have read up to now."
            )
        changed, had_examples = erase_examples(edit, player), bool(edit.records)
        for name, version in changed.items():
            if version is None:
                outcome.done.append(f"{name}: removed, as too little is left of it.")
                outcome.objections.append(
                    f"{name} would be removed, as too little would be left of it (first give it"
                    " other examples with `tapwatch patterns add`)"
                )
            else:
                outcome.done.append(f"{name}: refitted as version {version}.")
        if had_examples:
            outcome.done.append(
                f"Their examples and negatives of {lane} are deleted from every version."
            )
        if references := erase_member(edit, player):
            outcome.done.append(
                f"Versions of the reference for {lane} that lose them: {references}."
            )
        if changed or references:
            outcome.take(editor.check(edit, lambda sample: sample.owner == player_hash(player)))
        if order:
            order_erasure(edit, player, sessions)
        return outcome

    return editor.apply(plan, options)
