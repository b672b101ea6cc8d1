"""A player's case as one page that loads nothing else: for their appeal, or for the team."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from markupsafe import Markup

from streams.alerts.findings import Finding
from streams.cases.changes import CaseChange, Subject
from streams.cases.evidence import of_subject
from streams.cases.store import changes_of
from streams.console.renderer import render_template
from streams.console.scenes import Scene, compose, of_alert
from streams.curation.exemptions import exemption_history, exemption_of
from streams.farms.figure import draw_passages
from streams.history.findings import find, with_evidence
from streams.history.tables import alerts
from streams.patterns import records
from streams.patterns.catalog import Catalog


@dataclass(frozen=True)
class Disclosed:
    """All that a player is told of an alert. The appeal's template is given nothing else."""

    id: str
    pattern: str
    session: str
    segment: str | None
    time: int
    events: int
    pattern_version: int
    reference_version: int
    model: str
    in_shadow: bool
    retracted: int | None
    reasons: list[str]
    scene: Scene
    passages: Markup | None


def export_case(
    db: sa.Connection, catalog: Catalog, player: str, internal: bool
) -> tuple[str, int]:
    """The page, which is empty if there is nothing to show, and how many alerts it holds."""
    subject = Subject("player", player)
    findings = with_evidence(db, find(db, of_subject(alerts, subject)))
    if internal and ((changes := changes_of(db, subject.id)) or findings):
        return _internal(player, findings, catalog, changes), len(findings)
    return _appeal(player, findings, catalog) if findings else "", len(findings)


def _appeal(player: str, findings: Sequence[Finding], catalog: Catalog) -> str:
    """It holds no note, no reviewer's name, no score or threshold, and nobody else's play."""
    exemption = exemption_of(catalog, player)
    return render_template(
        "appeal.html",
        player=player,
        alerts=list(map(_disclose, findings)),
        exempt_until=exemption and exemption.until,
        now=time.time(),
    )


def _internal(
    player: str, findings: Sequence[Finding], catalog: Catalog, changes: Sequence[CaseChange]
) -> str:
    versions: dict[tuple[str, int], records.Manifest | None] = {}
    for alert in (each.alert for each in findings):
        paths = {
            (records.patterns(alert.lane) + alert.pattern, alert.pattern_version),
            (records.references(alert.lane) + alert.model, alert.reference_version),
        }
        versions |= {(path, v): catalog.manifests.get(f"{path}/{v}") for path, v in paths}
    return render_template(
        "internal.html",
        player=player,
        alerts=[(each, _disclose(each)) for each in findings],
        logs={
            "The case": [(c.time, c.author or "Tapwatch", c.action, c.reason) for c in changes],
            "Exemptions": [_entry(e, e.action) for e in exemption_history(catalog, player)],
            "Versions": [
                _entry(m, f"{p}, version {v}") for (p, v), m in sorted(versions.items()) if m
            ],
        },
        now=time.time(),
    )


def file_name(player: str, internal: bool) -> str:
    return f"{'internal' if internal else 'case'}-{records.player_hash(player)[:12]}.html"


def _entry(record: records.Entry | records.Manifest, what: str) -> tuple[float, str, str, str]:
    return 1000 * record.time, record.author, what, record.reason


def _disclose(finding: Finding) -> Disclosed:
    alert = finding.alert
    return Disclosed(
        id=alert.id,
        pattern=alert.pattern,
        session=alert.session,
        segment=alert.segment,
        time=alert.time,
        events=alert.events,
        pattern_version=alert.pattern_version,
        reference_version=alert.reference_version,
        model=alert.model,
        in_shadow=bool(alert.shadow),
        retracted=finding.retraction.time if finding.retraction else None,
        reasons=finding.reasons,
        scene=compose(alert.lane, [of_alert(None, finding, "Up to the alert")]),
        passages=draw_passages(alert.evidence, names=False),
    )
