"""A game's reference as it is stored: its humans' embeddings and names, but no points."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from detector.core import serialisation
from detector.core.embeddings import Embeddings
from detector.core.pooling import SPANS, Integers
from detector.core.sketches import Play, Sketch
from detector.errors import FormatError, RefusedError
from detector.points import Recording

LEAST_SESSIONS, MOST_SESSIONS = 3, 1000
MOST_BYTES = 3 * 2**20
"""Past these, a reference keeps a sample of its sessions, and a stretch of each long one."""
_SESSIONS_AT_ONCE = 64

Human = Recording | Sketch


class Member(NamedTuple):
    session: str
    player: str


@dataclass(frozen=True)
class Stored:
    views: Sequence[Embeddings]
    """The same sessions, at each resolution that the lane has."""
    players: Integers
    """[sessions]: a number for each player."""
    members: Sequence[Member]
    """[sessions], or empty in a reference of format 1."""


def embed_humans(
    humans: Iterable[Human], embed: Callable[[Sequence[Play]], Sequence[Embeddings]], needs: str
) -> Stored:
    """Embed a sample of those that can be judged. `needs` says in words what that takes."""
    rng, pending = np.random.default_rng(0), iter(humans)
    views, members, lots = embed([]), list[Member](), np.empty(0)
    while some := list(islice(pending, _SESSIONS_AT_ONCE)):
        new = embed([each if isinstance(each, Sketch) else each.points for each in some])
        views = [Embeddings.join(pair) for pair in zip(views, new, strict=True)]
        members += [Member(each.session, each.player or each.session) for each in some]
        lots = np.append(lots, rng.random(len(some)))
        judged = np.flatnonzero(sum(view.counts for view in views))
        kept = np.sort(judged[np.argsort(lots[judged])[:MOST_SESSIONS]])
        if len(kept) < len(lots):
            views, lots = [view.select(kept) for view in views], lots[kept]
            members = [members[i] for i in kept]
    if (most := max(np.count_nonzero(view.counts) for view in views)) < LEAST_SESSIONS:
        raise RefusedError(
            f"a reference needs at least {LEAST_SESSIONS} human sessions {needs}, found {most}"
        )
    return Stored(views, np.unique([m.player for m in members], return_inverse=True)[1], members)


def pack(kind: str, model: str, stored: Stored) -> bytes:
    notes: dict[str, Any] = {"model": model, "members": stored.members}
    arrays = {"players": stored.players.astype(np.int32)}
    room = MOST_BYTES - len(serialisation.pack(kind, arrays, notes)) - 32_768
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
    names = _names(sum("counts" in name for name in arrays))
    members = [Member(*each) for each in notes.get("members", ())]
    return Stored([unpack_view(arrays, name) for name in names], arrays["players"], members)


def without(encoded: bytes, unwanted: Callable[[Member], bool]) -> bytes | None:
    """The same reference less these members, or None if it has none of them."""
    notes, stored = serialisation.unpack(None, encoded)[1], unpack(None, None, encoded)
    kept = np.array(
        [i for i, member in enumerate(stored.members) if not unwanted(member)], np.int64
    )
    if len(kept) == len(stored.members):
        return None
    views, members = [view.select(kept) for view in stored.views], [stored.members[i] for i in kept]
    return pack(notes["kind"], notes["model"], Stored(views, stored.players[kept], members))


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
