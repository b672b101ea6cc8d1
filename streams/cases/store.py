"""A case as the database holds it, and what each change on the topic does to it."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import sqlalchemy as sa

from streams.base.clock import now
from streams.cases import activity, tables
from streams.cases.changes import (
    DECISIONS,
    Action,
    CaseChange,
    Figures,
    State,
    Subject,
    decode_change,
)
from streams.history.database import take_ids
from streams.history.store import erased_at, owner_of, session_owner

_STATES: dict[Action, State] = {
    "opened": "open",
    "reopened": "open",
    "confirmed": "confirmed",
    "cleared": "cleared",
    "lapsed": "lapsed",
}
_decode_figures = msgspec.json.Decoder(Figures).decode


@dataclass(frozen=True)
class Case:
    """The columns are explained in `tables`. The defaults are those of a case not yet opened."""

    subject: Subject
    state: State = "lapsed"
    assignee: str | None = None
    revision: int = 0
    settled: int = 0
    opened: int = 0
    changed: int = 0
    verdict: State | None = None
    decided: int = 0
    decided_strength: float = 0
    undone: bool = False
    figures: Figures = Figures()  # noqa: RUF009  It is frozen.
    published: Figures = Figures()  # noqa: RUF009

    @classmethod
    def of(cls, row: sa.Row[*tuple[Any, ...]]) -> Self:
        fields = {name: getattr(row, name) for name in list(cls.__annotations__)[1:]}
        fields.update(
            figures=_decode_figures(row.figures), published=_decode_figures(row.published)
        )
        return cls(Subject(row.kind, row.name), **fields)

    @property
    def id(self) -> str:
        return self.subject.id

    def change(self, action: Action, **fields: Any) -> CaseChange:
        """The record of this action, not yet written. A change of state ends any claim."""
        assignee = None if action in _STATES else self.assignee
        kept: dict[str, Any] = {
            "assignee": assignee,
            "time": now(),
            "evidence": self.figures,
            self.subject.kind: self.subject.name,
        }
        return CaseChange(
            id=secrets.token_hex(16),
            case=self.id,
            revision=self.revision + 1,
            action=action,
            state=_STATES.get(action, self.state),
            kind=self.subject.kind,
            **kept | fields,
        )

    def as_json(self) -> dict[str, Any]:
        """What the command line and the API give."""
        names = dict.fromkeys(("player", "session", "segment"), None)
        return {
            "case": self.id,
            "kind": self.subject.kind,
            **names | {self.subject.kind: self.subject.name},
            "state": self.state,
            "revision": self.revision,
            "assignee": self.assignee,
            "opened": self.opened,
            "changed": self.changed,
            "evidence": msgspec.to_builtins(self.figures),
        }


_BY_ID = sa.select(tables.cases).where(tables.cases.c.id == sa.bindparam("case"))


def find_case(db: sa.Connection, case_id: str) -> Case | None:
    row = db.execute(_BY_ID, {"case": case_id}).first() if case_id.isalnum() else None
    return None if row is None else Case.of(row)


def changes_of(db: sa.Connection, case_id: str, most: int | None = None) -> list[CaseChange]:
    """The latest first."""
    query = sa.select(tables.changes.c.body).filter_by(case_id=case_id).limit(most)
    return list(map(decode_change, db.scalars(query.order_by(tables.changes.c.number.desc()))))


def fold(name: str) -> str:
    return " ".join(name.split()).casefold()


def figure_columns(figures: Figures) -> dict[str, Any]:
    patterns = "".join(f"\n{each}" for each in figures.patterns) + "\n"
    encoded = msgspec.json.encode(figures)
    return {"strength": figures.strength, "patterns": patterns, "figures": encoded}


def apply(db: sa.Connection, changes: Sequence[CaseChange]) -> None:
    """Store changes in the topic's order. Those stored before, or forgotten since, are skipped."""
    erased = erased_at(db, map(erasure_owner, changes))
    known = sa.select(tables.changes.c.id).where(tables.changes.c.id.in_([c.id for c in changes]))
    seen, counted = set(db.scalars(known)), list[tuple[str, int]]()
    for number, change in zip(take_ids(db, len(changes)), changes, strict=True):
        if change.id in seen or change.time <= erased.get(erasure_owner(change), -1):
            continue
        seen.add(change.id)
        before = find_case(db, change.case)
        _store_case(db, before, change)
        row = {"number": number, "id": change.id, "case_id": change.case}
        db.execute(sa.insert(tables.changes), row | {"body": msgspec.json.encode(change)})
        if change.action in DECISIONS and change.kind != "segment":
            _store_verdicts(db, change)
        if (is_open := change.state == "open") != (before is not None and before.state == "open"):
            counted.append((activity.OPENED if is_open else activity.CLOSED, change.time))
    activity.record(db, counted)


def erasure_owner(change: CaseChange) -> str:
    """How the table of erasures would name its subject."""
    return owner_of(change.player) or session_owner(change.case)


def _store_case(db: sa.Connection, before: Case | None, change: CaseChange) -> None:
    row = figure_columns(change.evidence)
    row.update(state=change.state, assignee=change.assignee, revision=change.revision)
    row.update(changed=change.time, published=row["figures"])
    if change.action != "updated":
        row["settled"] = change.revision
    if change.action in ("opened", "reopened"):
        row["opened"] = change.time
    if change.action in DECISIONS:
        row.update(verdict=change.state, decided=change.time, decided_strength=row["strength"])
        row["undone"] = False
    elif change.action == "reopened" and change.author is not None:
        row["undone"] = True
    if before is not None:
        db.execute(sa.update(tables.cases).filter_by(id=change.case), row)
        return
    name = change.subject.name
    new = {"id": change.case, "kind": change.kind, "name": name, "folded": fold(name)}
    unset = {"settled": 0, "opened": change.time, "decided": 0, "decided_strength": 0}
    db.execute(sa.insert(tables.cases), new | unset | row | {"owner": owner_of(change.player)})


def _store_verdicts(db: sa.Connection, change: CaseChange) -> None:
    own = {"case_id": change.case}
    if new := set(change.alerts) - decided_alerts(db, change.case):
        db.execute(sa.insert(tables.decided_alerts), [own | {"alert": each} for each in new])
    db.execute(sa.delete(tables.verdicts).filter_by(**own))
    for each in set(change.versions):
        version = {"lane": each.lane.value, "pattern": each.pattern, "version": each.version}
        db.execute(sa.insert(tables.verdicts), own | version)


def decided_alerts(db: sa.Connection, case_id: str) -> set[str]:
    return set(db.scalars(sa.select(tables.decided_alerts.c.alert).filter_by(case_id=case_id)))
