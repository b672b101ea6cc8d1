"""Grouping suspicious sessions, so that a reviewer can name a cheat and not each of its alerts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from detector.core.clusters import NOISE, cluster
from detector.core.pooling import Floats
from detector.interface import ANOMALY
from streams.alerts.findings import Finding
from streams.lanes import Lane

T = TypeVar("T")
MOST_SESSIONS, _MOST_KNOWN = 2000, 200
EXAMPLES = 12
_NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?)")


def suspects(findings: Sequence[Finding], lane: Lane, pattern: str = ANOMALY) -> list[Finding]:
    """A pattern's latest live alerts.

    For `anomaly`, only a few are of sessions that another pattern has named. More would crowd out
    a new cheat, and with none a cheat that was given the wrong name would never be found.
    """
    own = [f for f in findings if f.stands and (f.alert.lane, f.alert.pattern) == (lane, pattern)]
    if pattern != ANOMALY:
        return own[-MOST_SESSIONS:]
    named = named_patterns(findings, lane)
    known = [each for each in own if each.alert.session in named][-_MOST_KNOWN:]
    return known + [each for each in own if each.alert.session not in named][-MOST_SESSIONS:]


def named_patterns(findings: Iterable[Finding], lane: Lane) -> dict[str, list[str]]:
    """By session, the patterns but `anomaly` that have an alert standing."""
    named = defaultdict(list)
    for alert in (each.alert for each in findings if each.stands):
        if alert.lane is lane and alert.pattern != ANOMALY:
            named[alert.session].append(alert.pattern)
    return dict(named)


def known_as(sessions: Sequence[Sequence[str]]) -> list[str]:
    """The patterns that flag over half of a cluster, given those of each session."""
    counts = Counter(pattern for patterns in sessions for pattern in patterns)
    return [pattern for pattern, count in counts.most_common() if 2 * count > len(sessions)]


def group(members: Sequence[T], places: Floats) -> list[list[T]]:
    """Clusters, the largest first and each with its most typical member first. Strays are left."""
    labels, groups = cluster(places), []
    for label in sorted(set(labels.tolist()) - {NOISE}):
        rows = np.flatnonzero(labels == label)
        distances = np.linalg.norm(places[rows] - np.median(places[rows], axis=0), axis=1)
        groups.append([members[row] for row in rows[np.argsort(distances, kind="stable")]])
    return sorted(groups, key=len, reverse=True)


def examples_of(members: Sequence[T]) -> list[T]:
    """A spread from a cluster's centre outwards, less the fifth that is least like the rest."""
    core = len(members) if len(members) <= EXAMPLES else max(EXAMPLES, len(members) * 4 // 5)
    return [members[i] for i in np.linspace(0, core - 1, min(core, EXAMPLES)).round().astype(int)]


def shared_reasons(members: Iterable[Sequence[str]], most: int = 3) -> list[str]:
    """The reasons that a cluster's members give most often, with the medians of their figures."""
    kinds: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for reason in (reason for member in members for reason in member):
        kinds[tuple(_NUMBER.split(reason.partition(";")[0])[::2])].append(reason)
    return list(map(_in_the_middle, sorted(kinds.values(), key=len, reverse=True)[:most]))


def _in_the_middle(reasons: Sequence[str]) -> str:
    """Each reason is what was seen, a semicolon, and what players do. Only the figures differ."""
    parts = zip(*(_NUMBER.split(each.partition(";")[0]) for each in reasons), strict=True)
    seen = [
        sorted(same, key=lambda text: float(text.replace(",", "")))[len(same) // 2]
        if place % 2
        else same[0]
        for place, same in enumerate(parts)
    ]
    note = f" (median of {len(reasons):,})" if len(seen) > 1 and len(reasons) > 1 else ""
    return "".join([*seen, note, *reasons[0].partition(";")[1:]])
