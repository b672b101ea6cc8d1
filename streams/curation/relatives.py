"""Finding the other users of a cheat in the history, to join a pattern's few examples."""

from collections.abc import Collection, Sequence

from detector.core.relatives import ENOUGH_EXAMPLES, find_relatives
from detector.core.sketches import Play
from detector.errors import TapwatchError
from streams.curation.editor import Editor
from streams.curation.exemptions import exemptions
from streams.curation.input_tail import Seen

_SEARCHED = 10_000
"""Sessions, which are drawn evenly from the history's last week."""


def gather(editor: Editor, examples: Sequence[Play], players: Collection[str]) -> list[Seen]:
    """Sessions of other `players` that are clearly the same cheat. Often there are none."""
    if len(examples) >= ENOUGH_EXAMPLES:
        return []
    drawn = editor.known.traffic.recent(_SEARCHED, messages=0)
    others = unprotected(editor, [each for each in drawn if each.account not in players])
    plays, accounts = [each.play for each in others], [each.account for each in others]
    scorer, reference = editor.publisher.scorer, editor.publisher.fitter.reference()[1]
    found = find_relatives(scorer, reference, examples, plays, accounts, editor.budget)
    return [others[number] for number in found]


def unprotected(editor: Editor, sessions: Sequence[Seen]) -> list[Seen]:
    """Leave out every player who is exempt, or whom a reviewer has found honest."""
    known, catalog = editor.known, editor.publisher.catalog
    try:
        protected = known.cleared_players() if sessions else set()
    except TapwatchError:  # Nobody is then known to be unprotected. The check reports the cause.
        return []
    protected |= {each.player for each in exemptions(catalog)}
    return [each for each in sessions if each.account not in protected]
