"""What a pattern may be called."""

import re
import unicodedata
from collections.abc import Collection

from detector.errors import RefusedError
from detector.interface import ANOMALY
from detector.points import HUMAN

_NAME = re.compile(r"\w[\w .+-]{0,63}")


def check_name(name: str, taken: Collection[str] = ()) -> None:
    """A name in `taken` passes, but not a new one that a reader could mistake for it."""
    if not _NAME.fullmatch(name) or _folded(name) == HUMAN:
        raise RefusedError(
            f"{name[:80]!r} cannot name a pattern: use up to 64 letters, digits, spaces and _.+-,"
            f" and not {HUMAN!r}"
        )
    if name.lower() == ANOMALY:
        raise RefusedError(f"{ANOMALY!r} is the name of cheats that have none; choose another")
    alike = [each for each in sorted({*taken, ANOMALY}) if _folded(each) == _folded(name)]
    if alike and name not in alike:
        raise RefusedError(
            f"{name!r} differs from the pattern {alike[0]!r} only in case or spacing;"
            " use that name for a new version of it, or choose another"
        )


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())
