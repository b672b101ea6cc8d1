"""`tapwatch reference`."""

from math import ceil
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from detector.core.references import Member
from detector.errors import TapwatchError
from detector.points import HUMAN
from streams.base.tables import print_table
from streams.commands.common import PLAINLY, editing, say
from streams.commands.files import lane_of_files, read_files, require_files
from streams.commands.options import Flag, Names
from streams.curation.editor import Editor, Options
from streams.curation.input_tail import Seen
from streams.curation.references import choose_members, publish_reference
from streams.curation.rollback import roll_back_reference
from streams.curation.traffic import MESSAGES
from streams.curation.wording import listed, members_named
from streams.lanes import Lane
from streams.settings import Connection

_WHOLE_SHARE = 0.4
"""Of the sessions that are drawn, these come with all their points, which the fit needs."""


def reference(
    *files: Path,
    live: Flag = False,
    segment: Names = None,
    exclude: Names = None,
    sessions: Annotated[int, Parameter(validator=Number(gte=1, lte=10_000))] = 3000,
    messages: Annotated[int, Parameter(validator=Number(gte=1))] = MESSAGES,
    members: Flag = False,
    rollback: Flag = False,
    lane: Lane = Lane.TOUCHES,
    change: Options = PLAINLY,
    connection: Connection | None = None,
) -> None:
    """Publish a game's reference, which is its ordinary play, and fit the detector to it.

    Parameters
    ----------
    files
        Tables of points, or NetEase folders. Sessions labelled `human` or not at all are used.
        A `z` column means avatars.
    live
        Instead, draw from recent play, and leave out whoever is under suspicion.
    segment
        With --live, only this segment. Repeat it for several.
    exclude
        Leave out this player or session. Repeat it for several.
    sessions
        With --live, the most sessions to draw.
    messages
        With --live, how many of the input topic's latest messages to read.
    members
        List every session that it holds or leaves out. Alone, list the reference in force.
    rollback
        Instead, go back to the reference before, and retract the alerts that only this one raises.
    lane
        Where no file tells it.
    """
    sources = bool(files) + live + rollback
    if sources > 1 or (segment and not live) or (exclude and not (files or live)):
        raise TapwatchError("give files, or --live and any --segment, or --rollback")
    if files or not (sources or members):
        require_files(files)
    excluded = set(exclude or ())
    with editing(
        connection, lane_of_files(files) if files else lane, newest=bool(files or live)
    ) as editor:
        if rollback:
            return say(*roll_back_reference(editor, change).lines)
        if live:
            whole = ceil(_WHOLE_SHARE * sessions) if lane is Lane.TOUCHES else 0
            drawn = editor.known.traffic.recent(sessions, segment or (), messages, whole)
            return _publish_drawn(editor, drawn, excluded, change, members)
        if not files:
            return _list_in_force(editor)
        humans = (
            each
            for each in read_files(files)
            if each.label in (HUMAN, None) and excluded.isdisjoint([each.player, each.session])
        )
        outcome = publish_reference(editor, humans, change, excluded)
        _list(outcome.members, members)
        return say(*outcome.lines)


def _publish_drawn(
    editor: Editor, drawn: list[Seen], excluded: set[str], change: Options, listing: bool
) -> None:
    if not drawn:
        raise TapwatchError(f"{editor.known.traffic.source} holds no such session to sample")
    humans, left_out = choose_members(editor, drawn, excluded)
    say(f"Drew {len(drawn):,} sessions from {editor.known.traffic.source}.")
    for cause, some in left_out.items():
        names = members_named(Member(each.session, each.account) for each in some)
        say(f"Left out {len(some):,}, as {cause}{listed(names, len(names) if listing else 50)}")
    if unknown := excluded.difference(*({each.account, each.session} for each in drawn)):
        say(f"Excluded, but not among those drawn{listed(sorted(unknown))}")
    if not humans:
        raise TapwatchError("every session that was drawn has been left out")
    outcome = publish_reference(editor, humans, change, excluded, left_out)
    _list(outcome.members, listing)
    say(*outcome.lines)


def _list(members: list[Member], whole: bool) -> None:
    if whole:
        print_table(("Member", "Player"), members)
    elif members:
        say(f"Members (--members lists them all){listed(members_named(members))}")


def _list_in_force(editor: Editor) -> None:
    if (found := editor.publisher.fitter.reference()[1]) is None:
        raise TapwatchError("the game has no reference; publish one from files or with --live")
    if not (members := editor.publisher.scorer.describe_reference(found)["members"]):
        raise TapwatchError("this reference is from a release that did not keep its members' names")
    _list(members, True)
