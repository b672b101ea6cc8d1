"""`tapwatch rejects`."""

from typing import Any

from msgspec.structs import asdict

from streams.commands.options import Follow, Names, Sessions
from streams.commands.output import Format, Listing
from streams.erasure.listings import erasures
from streams.rejects import Reject, RejectReader
from streams.settings import Connection

_SHOWN_BYTES = 60


def _text(raw: bytes, most: int | None = None) -> str:
    return raw[:most].decode(errors="backslashreplace") + ("..." if raw[:most] != raw else "")


def _to_json(reject: Reject) -> dict[str, Any]:
    fields = asdict(reject)
    for name in ("key", "value"):
        raw = fields[name]
        fields[name] = _text(raw)
        if fields[name].encode() != raw:
            fields[f"{name}_base64"] = raw
    return fields


_LISTING = Listing[Reject](
    "rejects",
    {
        "Reason": lambda reject: reject.reason,
        "Session": lambda reject: _text(reject.key, _SHOWN_BYTES),
        "From": lambda reject: f"{reject.topic}[{reject.partition}]@{reject.offset}",
        "Detail": lambda reject: reject.detail,
        "Value": lambda reject: _text(reject.value, _SHOWN_BYTES),
    },
    _to_json,
)


def rejects(
    *,
    reason: Names = None,
    session: Sessions = None,
    follow: Follow = False,
    format: Format | None = None,
    connection: Connection | None = None,
) -> None:
    """Print the messages that workers refused, and why, but none of a forgotten player.

    Parameters
    ----------
    reason
        Only this reason: no_key, not_json, invalid, too_large or too_deep. Repeat it for several.
    format
        By default a table on a terminal, and otherwise JSON Lines, with 64 KiB of each value.
    """

    def wanted(reject: Reject) -> bool:
        player = reject.player or erased.get(reject.key) or _text(reject.key)
        if forgot(player, reject.time):
            erased[reject.key] = player  # Later messages of a session need not name its player.
            return False
        pairs = ((reject.reason, reason), (_text(reject.key), session))
        return all(not names or name in names for name, names in pairs)

    connection, erased = connection or Connection(), dict[bytes, str]()
    with RejectReader(connection) as reader, erasures(connection) as forgot:
        _LISTING.show(reader, wanted, follow, format)
