"""The rule for every stored format: a newer one is refused, by name."""

from detector.errors import FormatError


def require_format(what: str, found: int, newest: int) -> None:
    if found > newest:
        raise FormatError(f"{what} has format {found}, but this release reads {newest}; upgrade")
