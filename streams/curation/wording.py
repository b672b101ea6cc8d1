"""What the commands and the console say of references, heads and patterns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median

from detector.core.references import MOST_SESSIONS, Member
from detector.interface import DEFAULT_BUDGET, ReferenceFacts
from streams.messages import join_label, split_label
from streams.patterns.catalog import Catalog
from streams.patterns.heads import SHIPPED, Heads
from streams.patterns.publisher import Publisher
from streams.patterns.records import Entry, Manifest, Pointer
from streams.patterns.versions import Draft

_MOST_NAMED = 100


@dataclass(frozen=True)
class Standing:
    """A line of the list of patterns. One with a version in shadow has a line for that too."""

    name: str
    head: str
    version: int | None
    state: str
    manifest: Manifest | None
    pointer: Pointer | None


def standings(catalog: Catalog, heads: Heads, under: str) -> Iterator[Standing]:
    pointers = catalog.named(under)
    for name in sorted({*(split_label(head)[1] for head in heads.versions), *pointers}):
        pointer, path = pointers.get(name), under + name
        on_trial = pointer is not None and pointer.trial is not None
        states: dict[str, str] = {name: pointer.state if pointer else "live"}
        if on_trial:
            states = {} if states[name] == "removed" else states
            states[join_label("trial", name)] = "shadow"
        for head, state in states.items():
            version = heads.versions.get(head)
            wanted = pointer and (pointer.version if head == name else pointer.trial)
            if path in heads.refused and version != wanted:
                state = f"refused {heads.refused[path]}"
            manifest = catalog.manifests.get(f"{path}/{version}")
            yield Standing(name, head, version, state, manifest, pointer)


def history(catalog: Catalog) -> list[Entry]:
    """Every change, the oldest first."""
    return [catalog.log[key] for key in sorted(catalog.log, key=lambda key: (len(key), key))]


def describe_draft(publisher: Publisher, draft: Draft, budget: float = DEFAULT_BUDGET) -> list[str]:
    """How a head does on its own examples, and on the reference."""
    (basis, reference), heads = publisher.fitter.reference(), publisher.fitter.heads().heads
    facts = publisher.scorer.describe_head(
        draft.head, reference, budget / len({*heads, draft.name})
    )
    scores, threshold = facts["example_scores"], facts["threshold"]
    whose = "The shipped reference"
    if basis != SHIPPED:
        sessions = publisher.scorer.describe_reference(reference)["sessions"]
        whose = f"The reference of {sessions:,} sessions"
    lines = [
        f"Its own examples: {sum(score > threshold for score in scores)} of {len(scores)} pass"
        f" the threshold of {threshold:.1f}. They score {min(scores):.1f} to {max(scores):.1f},"
        f" usually {median(scores):.1f}.",
        f"{whose}: {facts['reference_flagged']:,} flagged."
        f" The highest score there is {facts['highest_human']:.1f}.",
    ]
    if short := len(draft.manifest.blobs) - len(scores):
        lines.append(f"Examples too short to judge: {short}.")
    if odd := facts["examples_set_aside"]:
        lines.append(f"Examples set aside, as unlike the others: {odd}.")
    if alike := members_named(facts["lookalikes"]):
        said = f"{len(alike):,} sessions of the reference look like this cheat, and are set aside"
        lines.append(said + listed(alike, _MOST_NAMED))
    return lines


def describe_reference(facts: ReferenceFacts) -> list[str]:
    """What a reference holds, and what it can vouch for, by the exact binomial bound."""
    sessions = facts["sessions"]
    rate = 1 - 0.05 ** (1 / sessions)
    lines = [
        f"It holds {sessions:,} sessions of {facts['players']:,} players. If a head flags none of"
        f" them, that vouches for a false-alert rate under {100 * rate:.2g}% (95% confidence)."
    ]
    if rate > DEFAULT_BUDGET:
        more = f" More sessions help, up to {MOST_SESSIONS:,}." if sessions < MOST_SESSIONS else ""
        lines.append(f"Thresholds extrapolate to the default budget of {DEFAULT_BUDGET:.1%}.{more}")
    if count := facts["set_aside"]:
        suspects = listed(members_named(facts["suspects"]), _MOST_NAMED)
        lines.append(f"{count:,} sessions are set aside, as they look like machines{suspects}")
    return lines


def listed(names: Sequence[str], most: int = 10) -> str:
    """The end of a sentence that has counted these names: a colon and the first few, or a stop."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return f": {', '.join(names[:most])}{more}." if names else "."


def members_named(members: Iterable[Member]) -> list[str]:
    return [name if name == player else f"{name} ({player})" for name, player in members]


def version_name(version: int | None) -> str:
    return {None: "", SHIPPED: "shipped"}.get(version, str(version))


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(min(max(seconds, 0), 1e11), UTC):%Y-%m-%d %H:%M} UTC"
