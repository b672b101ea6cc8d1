"""A game's reference as it is stored: embeddings, names and fitted weights, but no points."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from detector.core import serialisation
from detector.core.embeddings import Embeddings
from detector.core.pooling import SPANS, Integers
from detector.core.sketches import Play, Sketch, points_of
from detector.errors import FormatError, RefusedError
from detector.points import Points, Recording

LEAST_SESSIONS, MOST_SESSIONS = 3, 1000
MOST_BYTES = 3 * 2**20
"""Past these, a reference keeps a sample of its sessions, and a stretch of each long one."""
_MOST_BANK_WINDOWS, _MORE_WITH_A_FIT = 6500, 2**20
"""A fitted reference must still leave room for patterns in the embedded broker's 5 MiB."""
_MOST_HOSTS, _MOST_POINTS = 400, 6_000_000
"""The sessions whose points are held for a fit, and their points in all."""
_SESSIONS_AT_ONCE = 64

Human = Recording | Sketch


class Member(NamedTuple):
    session: str
    player: str


@dataclass(frozen=True)
class Fit:
    """What was learnt from the points of a reference, when it was published."""

    weights: serialisation.Arrays
    bank: Embeddings
    """Honest sessions that were generated from the reference's own."""
    hosts: Integers
    """[sessions of the bank]: the session of the reference that each was made of."""

    def of(self, kept: Integers) -> "Fit":
        """For a reference that has only these of its sessions, in this order, which is rising."""
        rows = np.flatnonzero(np.isin(self.hosts, kept))
        return Fit(self.weights, self.bank.select(rows), np.searchsorted(kept, self.hosts[rows]))


@dataclass(frozen=True)
class Stored:
    views: Sequence[Embeddings]
    """The same sessions, at each resolution that the lane has."""
    players: Integers
    """[sessions]: a number for each player."""
    members: Sequence[Member]
    """[sessions], or empty in a reference of format 1."""
    cleared: Collection[str] = ()
    """The sessions among them that a reviewer found honest, however they look."""
    fit: Fit | None = None
    """Only touches have one, from format 3."""
    points: dict[int, Points] = field(default_factory=dict)
    """Those of some sessions, by number, until the reference is packed."""


def embed_humans(
    humans: Iterable[Human],
    embed: Callable[[Sequence[Play]], Sequence[Embeddings]],
    needs: str,
    cleared: Collection[str] = (),
) -> Stored:
    """Embed a sample of those that can be judged. `needs` says in words what that takes.

    The `cleared` sessions are in the sample before any other.
    """
    rng, pending = np.random.default_rng(0), iter(humans)
    views, members, lots, plays = embed([]), list[Member](), np.empty(0), list[Play | None]()
    while some := list(islice(pending, _SESSIONS_AT_ONCE)):
        plays += (played := [each if isinstance(each, Sketch) else each.points for each in some])
        views = [Embeddings.join(pair) for pair in zip(views, embed(played), strict=True)]
        members += [Member(each.session, each.player or each.session) for each in some]
        lots = np.append(lots, rng.random(len(some)) - [each.session in cleared for each in some])
        judged = np.flatnonzero(sum(view.counts for view in views))
        kept = np.sort(judged[np.argsort(lots[judged])[:MOST_SESSIONS]])
        if len(kept) < len(lots):
            views, lots = [view.select(kept) for view in views], lots[kept]
            members, plays = [members[i] for i in kept], [plays[i] for i in kept]
        plays = _hosts_among(plays, lots)
    if (most := max(np.count_nonzero(view.counts) for view in views)) < LEAST_SESSIONS:
        raise RefusedError(
            f"a reference needs at least {LEAST_SESSIONS} human sessions {needs}, found {most}"
        )
    players = np.unique([each.player for each in members], return_inverse=True)[1]
    points = {number: points_of(play) for number, play in enumerate(plays) if play is not None}
    return Stored(views, players, members, cleared, points=points)


def _hosts_among(plays: Sequence[Play | None], lots: np.ndarray) -> list[Play | None]:
    """Let go of the points that a fit can do without. A sketch has few, so it comes last."""
    brief = np.array([not isinstance(play, np.ndarray) for play in plays], bool) & (lots >= 0)
    chosen, hosts = np.lexsort((lots, brief))[:_MOST_HOSTS], list[Play | None]([None] * len(plays))
    for number in chosen.tolist():
        play, most = plays[number], _MOST_POINTS // len(chosen)
        long = isinstance(play, np.ndarray) and len(play) > most
        hosts[number] = points_of(play)[:most].copy() if long and play is not None else play
    return hosts


def pack(kind: str, model: str, stored: Stored) -> bytes:
    notes: dict[str, Any] = {"model": model, "members": stored.members}
    notes["cleared"] = [each.session for each in stored.members if each.session in stored.cleared]
    arrays = {"players": stored.players.astype(np.int32)}
    if fit := stored.fit:
        bank = pack_view(fit.bank, _MOST_BANK_WINDOWS) | {"hosts": fit.hosts.astype(np.int32)}
        arrays |= {f"bank.{part}": array for part, array in bank.items()}
        arrays |= {f"weights.{part}": array for part, array in fit.weights.items()}
    room = MOST_BYTES + (_MORE_WITH_A_FIT if fit else 0) - 32_768
    room -= len(serialisation.pack(kind, arrays, notes))
    for name, view in zip(_names(len(stored.views)), stored.views, strict=True):
        most = room // len(stored.views) // (2 * view.pools.shape[-1])
        arrays |= {name.format(part): array for part, array in pack_view(view, most).items()}
    return serialisation.pack(kind, arrays, notes)


def unpack(kind: str | None, model: str | None, encoded: bytes) -> Stored:
    """Raises FormatError, also for a reference that `model` did not encode."""
    arrays, notes = serialisation.unpack(kind, encoded)
    if model and notes["model"] != model:
        raise FormatError(
            f"the reference was encoded by model {notes['model']}, not by {model};"
            " publish it again with this model"
        )
    names = _names(sum("counts" in name and "bank" not in name for name in arrays))
    members = [Member(*each) for each in notes.get("members", ())]
    views = [unpack_view(arrays, name) for name in names]
    stored = Stored(views, arrays["players"], members, notes.get("cleared", ()))
    if "bank.hosts" not in arrays:
        return stored
    weights = {n.removeprefix("weights."): a for n, a in arrays.items() if n.startswith("weights.")}
    return replace(stored, fit=Fit(weights, unpack_view(arrays, "bank.{}"), arrays["bank.hosts"]))


def without(encoded: bytes, unwanted: Callable[[Member], bool]) -> bytes | None:
    """The same reference less these members and all that was generated from them, or None."""
    notes, stored = serialisation.unpack(None, encoded)[1], unpack(None, None, encoded)
    kept = np.array(
        [i for i, member in enumerate(stored.members) if not unwanted(member)], np.int64
    )
    if len(kept) == len(stored.members):
        return None
    views, members = [view.select(kept) for view in stored.views], [stored.members[i] for i in kept]
    fit = stored.fit and stored.fit.of(kept)
    smaller = Stored(views, stored.players[kept], members, stored.cleared, fit)
    return pack(notes["kind"], notes["model"], smaller)


def pack_view(view: Embeddings, most: int) -> serialisation.Arrays:
    """At most `most` vectors: the windows of whole sessions, and the pools of sketches."""
    whole = view.depths == view.numbers
    rows = np.flatnonzero(whole)[_stretches(view, whole, most - len(SPANS) * int((~whole).sum()))]
    depths = np.bincount(view.owners[~whole], view.depths[~whole], len(view))
    return {
        "windows": view.windows[rows].astype(np.float16),
        "counts": np.bincount(view.owners[rows], minlength=len(view)).astype(np.int32),
        "pools": view.pools[~whole].astype(np.float16),
        "depths": depths.astype(np.int32),
    }


def unpack_view(arrays: serialisation.Arrays, name: str) -> Embeddings:
    """`name` holds `{}` in the place of each array's own name."""
    windows, counts = arrays[name.format("windows")], arrays[name.format("counts")]
    whole = Embeddings.of(windows.astype(np.float32), counts.astype(np.int64))
    depths = arrays.get(name.format("depths"), np.zeros(0)).astype(np.int64)
    if not depths.any():
        return whole
    pools = arrays[name.format("pools")].astype(np.float32)
    return whole.then(Embeddings(pools, depths[depths > 0], (depths > 0).astype(np.int64)))


def _stretches(view: Embeddings, whole: np.ndarray, most: int) -> np.ndarray:
    """Which windows to keep. The longest sessions give a stretch from anywhere in them."""
    numbers, owners = view.numbers[whole], view.owners[whole]
    longest = max(int(np.searchsorted(np.bincount(numbers).cumsum()[1:], most, "right")), 1)
    skipped = np.random.default_rng(0).integers(np.maximum(view.counts - longest, 0) + 1)[owners]
    return np.asarray((skipped < numbers) & (numbers <= skipped + longest))


def _names(views: int) -> list[str]:
    return ["humans.{}"] if views == 1 else [f"{{}}.{number}" for number in range(views)]
