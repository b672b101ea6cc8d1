"""A simulated farm: accounts that each play one person's recording once, on a few emulators."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from detector.generation.strokes import Rng
from detector.interface import RECORDING
from detector.points import Recording
from replay.data.playbacks import Tool

_EMULATORS = 2


def farm(author: Recording, accounts: Iterable[Recording], rng: Rng) -> Iterator[Recording]:
    """The accounts' sessions, with the author's play in place of their own."""
    tools = [Tool.draw(rng, jitter=bool(number % 2)) for number in range(_EMULATORS)]
    for number, account in enumerate(accounts):
        emulator = number % _EMULATORS
        points = tools[emulator].play(author.points, rng)
        points["t"] += account.points["t"][0] - author.points["t"][0]
        yield replace(
            account, label=RECORDING, points=points, device=f"sim-emulator-{emulator + 1}"
        )
