"""Simulated cheats. Each session draws its own script, speed, jitter and pauses."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from detector.generation.strokes import Reals, Rng, Strokes, box, log_uniform, scatter
from replay.data.simulator.humans import Person


def _jitter(rng: Rng, count: int, most: float) -> np.ndarray:
    """What a tool's "randomise position" setting adds, where it is on."""
    noise = box if rng.random() < 0.6 else scatter
    return (rng.random() < 0.7) * log_uniform(rng, most / 8, most) * noise(rng, count)


def _delays(rng: Rng, planned: Reals, rests: np.ndarray) -> Reals:
    """Planned times as a timer keeps them, with long pauses after some of `rests`."""
    count = len(planned)
    noise = rng.uniform(-1, 1, count) * (rng.uniform(0, 0.12) * planned + rng.uniform(0, 20))
    paused = rests & (rng.random(count) < rng.choice([0.0, 0.1, 0.3, 0.8]))
    delays: Reals = np.maximum(planned + noise, 1) + paused * rng.lognormal(9, 1, count)
    return delays


def _holds(rng: Rng, count: int) -> Reals:
    usual: float = rng.choice([1.0, 10.0, 50.0, 100.0])
    return usual * rng.uniform(1, 1 + rng.uniform(0, 0.2), count)


def tap_macro(person: Person, count: int) -> Strokes:
    """A recorded round of taps, played again and again."""
    rng, length = person.rng, person.rng.integers(3, 15)
    steps = np.arange(count) % length
    route = rng.integers(rng.choice([8, 8, 16]), size=length)
    route[1:] = np.where(rng.random(length - 1) < 0.15, route[:-1], route[1:])
    planned = log_uniform(rng, 60, 1200) * rng.choice([1, 1, 2, 2, 3], length)
    intervals = _delays(rng, planned[steps], steps == length - 1)
    taps = Strokes.sampled(np.cumsum(intervals) - intervals, _holds(rng, count), 1e4)
    return taps.moved(person.device.buttons[route[steps]] + _jitter(rng, count, 0.008))


def auto_clicker(person: Person, count: int) -> Strokes:
    """One timer or several, each tapping its own spot."""
    rng, spots = person.rng, person.rng.choice([1, 1, 2, 3, 4, 5, 6, 8])
    beat = log_uniform(rng, 15, 1500)
    timers = []
    for button in rng.permutation(person.device.buttons[:8])[:spots]:
        planned = np.full(count, beat * spots**0.5 * rng.uniform(1, 1.3))
        starts = np.cumsum(_delays(rng, planned, np.zeros(count, bool)))
        timers.append(
            Strokes.sampled(starts, _holds(rng, count), 1e4).moved(np.full(count, button))
        )
    taps = Strokes.merge(timers).take(np.arange(count))
    rests = (rng.random(count) < 0.015) * rng.lognormal(9, 1, count)
    return replace(taps, starts=taps.starts + np.cumsum(rests)).moved(_jitter(rng, count, 0.003))


def swipe_macro(person: Person, count: int) -> Strokes:
    """A scripted round of straight swipes and taps."""
    rng, device, length = person.rng, person.device, person.rng.integers(2, 10)
    steps, swipes = np.arange(count) % length, np.arange(length) < 1 + 0.6 * length
    durations = np.where(swipes, rng.choice([100, 200, 300, 500, 1000, 2000, 3000], length), 50)
    reach = swipes * rng.uniform(0.08, 0.4, length) * np.exp(2j * np.pi * rng.random(length))
    origins = np.where(swipes, rng.choice([device.stick, device.camera], length), device.buttons[0])
    order = rng.permutation(length)[steps]
    held = _delays(rng, durations[order].astype(float), np.zeros(count, bool))
    strokes = Strokes.sampled(np.zeros(count), held, device.period)
    ends = reach[order] + swipes[order] * _jitter(rng, count, 0.01)
    strokes = replace(strokes, xy=ends[strokes.owners] * strokes.phase)
    pauses = _delays(rng, rng.lognormal(6, 0.9, length)[steps], steps == length - 1)
    return strokes.moved(origins[order] + _jitter(rng, count, 0.01)).with_pauses(pauses)


def path_bot(person: Person, count: int) -> Strokes:
    """A route finder works the stick, at full tilt in eight directions. It never repeats itself."""
    rng = person.rng
    steering = person.steer(max(int(count * rng.uniform(0.55, 0.9)), 1))
    size = len(steering.t)
    heading = np.cumsum((rng.random(size) < 0.35) * rng.integers(-2, 3, size)) * np.pi / 4
    tilt = rng.uniform(0.1, 0.22) * np.exp(1j * heading) * (steering.ranks > 0)
    xy = person.device.stick + tilt + _jitter(rng, size, 0.008)
    return person.both_thumbs(replace(steering, xy=xy), person.tap(max(count - len(steering), 1)))


def recoil_script(person: Person, count: int) -> Strokes:
    """A person plays, and a script answers each shot with a pull on the camera."""
    rng, device = person.rng, person.device
    shots = max(int(count * rng.uniform(0.22, 0.4)), 1)
    rest = max((count - 2 * shots) // 2, 1)
    intervals = 250 + person.waits(shots, 350, 0.9)
    taps = Strokes.sampled(np.cumsum(intervals) - intervals, np.full(shots, 60.0), 1e4)
    taps = taps.moved(device.buttons[0] + person.aim * scatter(rng, shots))
    steady = np.zeros(shots, bool)
    starts = taps.starts + _delays(rng, np.full(shots, rng.uniform(70, 130)), steady)
    pulls = Strokes.sampled(starts, _delays(rng, np.full(shots, 90.0), steady), device.period)
    pull = -1j * rng.uniform(0.02, 0.08) * rng.uniform(0.9, 1.1, shots)
    pulls = replace(pulls, xy=pull[pulls.owners] * pulls.phase)
    pulls = pulls.moved(device.camera + _jitter(rng, shots, 0.01))
    return person.both_thumbs(person.steer(rest), person.look(rest), Strokes.merge([taps, pulls]))


Script = Callable[[Person, int], Strokes]
KNOWN_SCRIPTS: dict[str, Script] = {
    "tap-macro": tap_macro,
    "auto-clicker": auto_clicker,
    "swipe-macro": swipe_macro,
}
NOVEL_SCRIPTS: dict[str, Script] = {"path-bot": path_bot, "recoil-script": recoil_script}
"""Training never runs these."""
