"""What the drift guard has held back, and a reviewer's two answers: a new build, or a farm."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from detector.errors import TapwatchError
from streams.alerts.findings import Finding
from streams.curation.corrections import clear
from streams.curation.editor import Editor, Options, Outcome
from streams.kafka.transactions import Record
from streams.lanes import Lane
from streams.messages import alert_id
from streams.patterns import records
from streams.patterns.edit import Edit

UNGUARDED_DAYS = 7


@dataclass(frozen=True)
class HeldSegment:
    lane: Lane
    segment: str
    findings: list[Finding]


def held_back(findings: Iterable[Finding]) -> list[HeldSegment]:
    """The alerts that drift sent to shadow, and that have been neither cleared nor raised since."""
    findings, segments = list(findings), defaultdict(list)
    raised = {(e.alert.lane, e.alert.session) for e in findings if not e.alert.shadow}
    for each in findings:
        if each.held_back and (each.alert.lane, each.alert.session) not in raised:
            segments[each.alert.lane, each.alert.segment or ""].append(each)
    return [HeldSegment(*key, found) for key, found in sorted(segments.items())]


def clear_segment(editor: Editor, segment: str, options: Options) -> Outcome:
    """Clear the sessions that were held back, so that the next live reference takes them in."""
    outcome = clear(editor, _held_in(editor, segment), options, learn=False)
    outcome.done.append("`tapwatch reference --live` now takes this play in.")
    return outcome


def confirm_segment(editor: Editor, segment: str, options: Options) -> Outcome:
    """Raise the alerts that were held back, and lift the drift guard from the segment."""
    options.require_reason()
    connection = editor.publisher.connection

    def plan(edit: Edit) -> Outcome:
        for each in _held_in(editor, segment):
            key = each.alert.session.encode()
            identity = alert_id(connection.lane, each.alert.id.encode(), 0, each.alert.pattern)
            alert = replace(each.whole(), id=identity, shadow=None)
            edit.others.append(Record(connection.topics.alerts, key, msgspec.json.encode(alert)))
        edit.waive(records.UNGUARDED, {segment}, UNGUARDED_DAYS * 86_400)
        edit.note(
            f"raised {len(edit.others):,} held-back alerts", f"{connection.lane}/segment/{segment}"
        )
        said = f"Alerts raised: {len(edit.others):,}."
        return Outcome(
            done=[f"{said} Nothing is held back in {segment} for {UNGUARDED_DAYS} days."]
        )

    return editor.apply(plan, options)


def _held_in(editor: Editor, segment: str) -> list[Finding]:
    held = {each.segment: each.findings for each in held_back(editor.known.findings)}
    if segment not in held:
        others = f"; there are some in {', '.join(map(repr, held))}" if held else ""
        raise TapwatchError(f"no alert is held back in the segment {segment!r}{others}")
    return held[segment]
