"""Deciding cases. To call a held-back segment a farm also raises the alerts that were held."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager

from detector.errors import TapwatchError
from streams.cases.changes import CaseChange
from streams.cases.decisions import Verb, act
from streams.cases.ledger import Ledger
from streams.cases.store import find_case
from streams.curation.editor import Editor, Options
from streams.curation.held import confirm_segment, held_back
from streams.lanes import Lane
from streams.patterns.catalog import Catalog
from streams.patterns.publisher import Publisher


def decide(
    ledger: Ledger,
    catalog: Catalog,
    verb: Verb,
    shown: Mapping[str, int],
    author: str,
    reason: str,
    publishing: Callable[[Lane, str], AbstractContextManager[Publisher]],
) -> Sequence[CaseChange]:
    """As `act`. `publishing` opens a lane's publisher for an author."""
    with ledger.database.read() as db:
        cases = [find_case(db, each) for each in shown] if verb == "confirm" else []
    segments = [each for each in cases if each and each.subject.kind == "segment"]
    if not segments or not reason.strip():
        return act(ledger, catalog, verb, shown, author, reason)
    if len(shown) > 1:
        raise TapwatchError("confirm a held-back segment by itself")
    # The claim keeps others off while the alerts are raised. If that fails, the case stays open.
    (claimed,) = act(ledger, catalog, "claim", shown, author)
    name = claimed.subject.name
    for lane in Lane:
        with publishing(lane, author) as publisher:
            editor = Editor(publisher)
            if name in {each.segment for each in held_back(editor.known.findings)}:
                confirm_segment(editor, name, Options(reason))
    return act(ledger, catalog, verb, {claimed.case: claimed.revision}, author, reason)
