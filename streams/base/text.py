"""Showing text that came from a file or a message."""


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot drive the terminal or hide in a page."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
