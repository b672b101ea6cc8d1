"""Publishing a reference, and choosing its members from recent play."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from detector.core.references import MOST_SESSIONS, Human
from detector.core.sketches import Sketch
from detector.errors import TapwatchError
from detector.points import Recording
from streams.curation.check import heads_of
from streams.curation.editor import Editor, Options, Outcome
from streams.curation.exemptions import exemptions
from streams.curation.input_tail import Seen
from streams.curation.wording import describe_reference
from streams.patterns import versions
from streams.patterns.edit import Edit
from streams.patterns.fitter import Fitter, NoReferenceError
from streams.patterns.flags import rejudge
from streams.patterns.heads import SHIPPED
from streams.patterns.scorers import fitter_in_force

LEAST_SHARE = 0.5
"""A reference that has under this share of the sessions of the one before is refused."""
_MOST_CLEARED = 100
LeftOut = Mapping[str, Sequence[Seen]]
"""Sessions by the cause, in words."""


def publish_reference(
    editor: Editor,
    humans: Iterable[Human],
    options: Options,
    excluded: Collection[str] = (),
    left_out: LeftOut | None = None,
) -> Outcome:
    """The sessions that reviewers have cleared join the `humans`, unless they are `excluded`."""
    publisher, cleared, given = editor.publisher, _cleared(editor, excluded), 0

    def everyone() -> Iterator[Human]:
        nonlocal given
        yield from cleared.values()
        for each in humans:
            given += 1
            if each.session not in cleared:
                yield each

    encoded = publisher.encode_reference(everyone(), cleared.keys())

    def plan(edit: Edit) -> Outcome:
        version = versions.publish_reference(edit, encoded)
        facts = publisher.scorer.describe_reference(edit.result().reference()[1])
        said = f"Published the reference, version {version}, from {given:,} human sessions."
        outcome = Outcome(describe_reference(facts), done=[said], version=version)
        outcome.members = facts["members"]
        if cleared:
            outcome.findings.append(f"It learns from {len(cleared):,} sessions that were cleared.")
        old = min(_size(fitter_in_force(publisher.connection, edit.fitter)), MOST_SESSIONS)
        if (size := facts["sessions"]) < LEAST_SHARE * old:
            causes = [f"{len(some):,} as {cause}" for cause, some in (left_out or {}).items()]
            why = f" (left out: {', '.join(causes)})" if causes else ""
            outcome.objections.append(f"it would replace {old:,} sessions with {size:,}{why}")
        outcome.take(editor.check(edit))
        return outcome

    return editor.apply(plan, options, publisher.reference_path)


def choose_members(
    editor: Editor, drawn: Sequence[Seen], excluded: Collection[str] = ()
) -> tuple[list[Human], LeftOut]:
    """Split recent sessions into those that may stand for honest play, and the others."""
    known, publisher, causes = editor.known, editor.publisher, dict[str, str]()
    for each in known.findings:
        account = each.alert.player or each.alert.session
        if each.stands:
            causes[account] = "an alert accuses their player"
        elif each.held_back:
            causes.setdefault(account, "an alert of their player is held back for review")
    causes |= {each.player: "their player is exempt" for each in exemptions(publisher.catalog)}
    causes |= dict.fromkeys(excluded, "they were excluded")
    fitter = fitter_in_force(publisher.connection, publisher.fitter)
    heads, plays = heads_of(fitter), [[each.play] for each in drawn]
    flags = rejudge(fitter.scorer, plays, heads.live, editor.budget / max(len(heads.heads), 1))
    members, left_out = [], defaultdict(list)
    for seen, plain, flagged in zip(drawn, flags.plain, flags.by_any(), strict=True):
        if cause := causes.get(seen.account) or causes.get(seen.session):
            left_out[cause].append(seen)
        elif plain:
            left_out["they are plainly machines"].append(seen)
        elif flagged and not known.is_cleared(seen):
            left_out["a live pattern flags them"].append(seen)
        else:
            members.append(as_human(seen))
    return members, left_out


def as_human(seen: Seen) -> Human:
    if isinstance(seen.play, Sketch):
        return replace(seen.play, session=seen.session, player=seen.account)
    return Recording(seen.session, seen.account, None, seen.play)


def _cleared(editor: Editor, excluded: Collection[str]) -> dict[str, Human]:
    """The latest, by session. They are vetted as live ones are, so a plain machine stays out."""
    try:
        seen = editor.known.cleared_sessions(_MOST_CLEARED)
        humans = choose_members(editor, seen, excluded)[0] if seen else []
    except TapwatchError:  # The check reports that the alerts cannot be read.
        return {}
    return {each.session: each for each in humans}


def _size(fitter: Fitter) -> int:
    """The sessions of the reference in force, or 0 if this model has none of the game's."""
    try:
        version, reference = fitter.reference()
    except NoReferenceError:
        return 0
    return 0 if version == SHIPPED else fitter.scorer.describe_reference(reference)["sessions"]
