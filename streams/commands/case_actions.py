"""How `tapwatch cases` finds a case by its name, and changes it."""

from detector.errors import TapwatchError
from streams.cases.changes import DECISIONS, Kind, Subject
from streams.cases.decisions import Verb, act, describe
from streams.cases.ledger import Ledger
from streams.cases.queue import find_cases, names_like
from streams.cases.store import Case, changes_of, find_case
from streams.commands.common import say
from streams.farms.queries import farm_of, farm_of_session
from streams.indexer.access import current_cases
from streams.indexer.case_stage import refresh
from streams.patterns.catalog import read_catalog
from streams.patterns.publisher import StaleError, author_of
from streams.settings import Connection


def change_case(
    verb: Verb,
    name: str,
    reason: str,
    farm: bool,
    revision: int | None,
    kind: Kind | None,
    connection: Connection | None,
) -> None:
    if farm and revision is not None:
        raise TapwatchError("a revision is one case's, so it cannot go with --farm")
    with current_cases(connection or Connection()) as ledger:
        author, catalog = author_of(ledger.connection), read_catalog(ledger.connection)
        refresh(ledger, catalog, [named_case(ledger, name, kind).subject])
        case = named_case(ledger, name, kind)
        if revision is None and verb in ("confirm", "clear") and not farm:
            _require_own(ledger, case, author)
        shown = {case.id: case.revision if revision is None else revision}
        if farm:
            shown = _of_farm(ledger, case.subject, decided=verb == "reopen")
        made = act(ledger, catalog, verb, shown, author, reason)
    say(*(f"{each.action.capitalize()}: {each.subject.name}." for each in made.changes))
    say(*filter(None, [describe(made).strip()]))


def _require_own(ledger: Ledger, case: Case, author: str) -> None:
    with ledger.database.read() as db:
        last = next((c for c in changes_of(db, case.id) if c.action in DECISIONS), None)
    if case.state in DECISIONS and last and last.author != author:
        raise StaleError(
            f"{last.author} has {case.state} this case ({last.reason}); to overrule that, give"
            f" --revision {case.revision}"
        )


def named_case(ledger: Ledger, name: str, kind: Kind | None) -> Case:
    kinds: list[Kind] = [kind] if kind else ["player", "session", "segment"]
    with ledger.database.read() as db:
        found = [case for each in kinds if (case := find_case(db, Subject(each, name).id))]
        alike = names_like(db, name, most=3)
    if len(found) > 1:
        both = " and a ".join(each.subject.kind for each in found)
        raise TapwatchError(f"a {both} are named {name!r}; choose with --kind")
    if not found:
        hint = f"; did you mean {' or '.join(map(repr, alike))}?" if alike else ""
        raise TapwatchError(f"{name!r} has no case{hint}")
    return found[0]


def _of_farm(ledger: Ledger, subject: Subject, decided: bool) -> dict[str, int]:
    with ledger.database.read() as db:
        farm = (farm_of if subject.kind == "player" else farm_of_session)(db, subject.name)
        if farm is None:
            raise TapwatchError(f"{subject.name!r} is in no farm")
        accused = (Subject.of(m.player, m.sessions[0]).id for m in farm.members if m.accused)
        cases = find_cases(db, accused).values()
    return {each.id: each.revision for each in cases if (each.state != "open") == decided}
