"""What drivers, engines and a game's own controls do to a stroke before a client reports it."""

from dataclasses import replace

import numpy as np

from detector.generation.strokes import Rng, Strokes, log_uniform, scatter, wander


def _sometimes(count: int, settings: Rng, rng: Rng) -> np.ndarray:
    """Which strokes a fault strikes: all of them, or some."""
    return np.asarray(rng.random(count) < settings.choice([1, settings.uniform(0.15, 0.9)]))


def _doubled(strokes: Strokes, rows: np.ndarray) -> Strokes:
    times = np.ones(len(strokes.t), np.int64)
    times[rows] = 2
    return strokes.repeated(times)


def late_move(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The press is reported where the pointer last was, and the move to its real place follows."""
    new, delay = _doubled(strokes, strokes.firsts), settings.choice([0, 1, 4, 8, 17, 33])
    xy, t = new.xy.copy(), new.t.copy()
    xy[new.firsts[1:]] = strokes.xy[strokes.lasts[:-1]]
    t[new.firsts + 1] = np.minimum(delay, t[np.minimum(new.firsts + 2, new.lasts)])
    return replace(new, t=t, xy=xy)


def echoes(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Moves of no distance, or of hardly any, go on after a lift."""
    frames = settings.integers(1, 6) * np.ones(len(strokes))
    ends, period = strokes.starts + strokes.durations, min(strokes.period, 17)
    echo = Strokes.sampled(
        ends + period, np.minimum(period * frames, abs(strokes.pauses) / 2), period
    )
    contacts = strokes.contacts.copy()
    contacts["pressed"] = contacts["lifted"] = False
    shake = settings.choice([0, 0.003]) * strokes.spread * scatter(rng, len(echo.t))
    echo = replace(echo, xy=shake, contacts=contacts).moved(strokes.xy[strokes.lasts])
    return Strokes.merge([strokes, echo])


def bounces(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A worn button closes again for an instant, just after it has opened or before it closes."""
    struck = _sometimes(len(strokes), settings, rng) & strokes.contacts["pressed"]
    some, longest = strokes.take(np.flatnonzero(struck)), log_uniform(settings, 3, 30)
    gaps, lasting = rng.uniform(1, longest, (2, len(some)))
    if settings.random() < 0.3:
        taps = Strokes.sampled(some.starts - gaps - lasting, lasting, 1e5).moved(some.origins)
    else:
        taps = Strokes.sampled(some.starts + some.durations + gaps, lasting, 1e5)
        taps = taps.moved(some.xy[some.lasts])
    return Strokes.merge([strokes, replace(taps, contacts=some.contacts)])


def dropouts(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The screen loses a dry or gloved finger in the middle of a stroke, and finds it again."""
    return strokes.split(rng.random(len(strokes.t)) < log_uniform(settings, 0.01, 0.2)).in_order()


def lost_ends(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Some strokes lack their `down`, or their `up`."""
    contacts = strokes.contacts.copy()
    contacts[settings.choice(["pressed", "lifted"])] &= ~_sometimes(len(strokes), settings, rng)
    return replace(strokes, contacts=contacts)


def tap_to_click(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A touchpad, a dwell click or an engine makes the tap, so every tap lasts equally long."""
    taps = (strokes.lengths < 0.05 * strokes.spread) & strokes.contacts["pressed"]
    hold = settings.choice([0, 1, 8, 17, 50, 100, 180]) + rng.exponential(
        settings.choice([0.01, 1]), len(taps)
    )
    made = strokes.as_taps(np.minimum(hold, 0.8 * abs(strokes.durations + strokes.pauses)) + 0.01)
    made = replace(made, contacts=strokes.contacts)
    return Strokes.merge([made.take(np.flatnonzero(taps)), strokes.take(np.flatnonzero(~taps))])


def late_lift(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The `up` comes a while after the last move, or the `down` a while before the first."""
    delay = log_uniform(settings, 15, 200)
    if settings.random() < 0.4:
        new = _doubled(strokes, strokes.firsts)
        return replace(new, t=new.t + delay * (new.ranks > 0)).with_pauses(strokes.pauses)
    new = _doubled(strokes, strokes.lasts)
    late = np.minimum(delay, 0.8 * abs(strokes.pauses))[new.owners]
    return replace(new, t=new.t + late * (new.ranks == new.counts[new.owners] - 1))


def slipping_ends(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The contact jumps as the finger lands or lifts, or `up` names the place of `down`."""
    xy, size = strokes.xy.copy(), log_uniform(settings, 0.005, 0.15) * strokes.spread
    struck = _sometimes(len(strokes), settings, rng)
    rows = (strokes.firsts if settings.random() < 0.4 else strokes.lasts)[struck]
    slipped = xy[rows] + size * (scatter(settings, 1) + scatter(rng, len(rows)))
    xy[rows] = strokes.origins[struck] if settings.random() < 0.2 else slipped
    return replace(strokes, xy=xy)


def restless_sensor(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Even a finger at rest is reported at every frame, a little off each time."""
    held = strokes.resampled(min(strokes.period, settings.choice([8.3, 16.7, 33.3])))
    noise = log_uniform(settings, 0.001, 0.015) * strokes.spread * scatter(rng, len(held.t))
    return replace(held, xy=held.xy + noise)


def interpolation(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Points are made up at the display's rate, on straight lines between those that were read."""
    read = strokes.resampled(strokes.period * settings.choice([1, 1, 2, 3]))
    return read.resampled(max(strokes.period * settings.uniform(0.4, 1.3), 4))


def prediction(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The driver reports where the finger will be, and so overshoots."""
    return replace(strokes, xy=strokes.xy + settings.uniform(0.5, 2.5) * strokes.steps)


def acceleration(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The pointer goes further the faster the hand moves, or less far."""
    steps = strokes.steps
    gains = (abs(steps) / (abs(steps).mean() + 1e-9) + 0.1) ** settings.uniform(-0.3, 0.7)
    return strokes.shaped(
        strokes.accumulate(steps * gains / np.average(gains, None, abs(steps) + 1e-9))
    )


def inertia(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A flick coasts on, ever slower, as a list or a trackball does."""
    times, frames = np.ones(len(strokes.t), np.int64), settings.integers(3, 15)
    last = strokes.steps[np.maximum(strokes.lasts - 1, strokes.firsts)]
    times[strokes.lasts] += frames * (abs(last) > 0.02 * strokes.spread)
    new, friction = strokes.repeated(times), settings.uniform(0.6, 0.92)
    extra = np.maximum(new.ranks - strokes.counts[new.owners] + 1, 0)
    coasted = last[new.owners] * (1 - friction**extra) / (1 - friction)
    new = replace(new, t=new.t + extra * min(strokes.period, 33), xy=new.xy + coasted)
    return new.with_pauses(strokes.pauses)


def split_axes(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A move in x and a move in y are reported one after the other."""
    new = _doubled(strokes, np.flatnonzero(strokes.steps))
    first = np.append((np.diff(new.xy) == 0) & (np.diff(new.owners) == 0), False) & (new.ranks > 0)
    return replace(new, xy=np.where(first, new.xy.real + 1j * np.roll(new.xy.imag, 1), new.xy))


def sticky_axes(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Angle snapping: a step that is nearly along an axis is made exactly so."""
    steps, least = strokes.steps, settings.uniform(0.15, 0.8)
    x, y = abs(steps.real), abs(steps.imag)
    return strokes.shaped(
        strokes.accumulate(steps.real * (x > least * y) + 1j * steps.imag * (y > least * x))
    )


def slider(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The game reports its own control: a knob on a rail, or a list that scrolls one way."""
    rail, own = 1j ** settings.integers(2), strokes.offsets
    along = (own * np.exp(-1j * np.angle(strokes.chords))[strokes.owners]).real
    if (style := settings.random()) < 0.35:  # The knob is back at its start each time.
        return replace(strokes, xy=strokes.xy[0] + rail * along)
    if style < 0.7:
        return replace(strokes, xy=rail * (strokes.xy / rail).real)
    railed = _sometimes(len(strokes), settings, rng)[strokes.owners]
    return strokes.shaped(np.where(railed, rail * (own / rail).real, own))


def limits(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Places stop at the edge of a window, or at the rim of an on-screen stick."""
    own, share = strokes.offsets, settings.uniform(0.03, 0.25)
    if settings.random() < 0.5:
        rim = np.quantile(abs(own), 1 - 2 * share) + 0.05 * strokes.spread
        return strokes.shaped(own * np.minimum(rim / (abs(own) + 1e-9), 1))
    x, y = (
        a.clip(*np.quantile(a, [share / 2, 1 - share / 2]))
        for a in (strokes.xy.real, strokes.xy.imag)
    )
    return replace(strokes, xy=x + 1j * y)


def simplification(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """To save bytes, only the turns of a path are sent, or only a few of its points."""
    if settings.random() < 0.5:
        marks = np.floor(strokes.ranks * settings.integers(2, 12) / strokes.counts[strokes.owners])
    else:
        turns = abs(np.angle(strokes.steps * np.conj(np.roll(strokes.steps, 1))))
        marks = np.cumsum(turns) // settings.uniform(0.15, 0.8)
    return strokes.thinned(np.diff(marks, prepend=0) != 0)


def _restamped(strokes: Strokes, ticks: np.ndarray, settings: Rng) -> Strokes:
    """Each point gets the time of the next tick. Of several moves, only the last may be sent."""
    clock = ticks[np.minimum(np.searchsorted(ticks, strokes.clock), len(ticks) - 1)]
    new = strokes.stamped(np.where(strokes.clock > ticks[-1], strokes.clock, clock))
    return new.thinned(np.diff(clock, append=np.inf) != 0) if settings.random() < 0.5 else new


def _ticks(strokes: Strokes, period: float) -> int:
    return int(min(1.5 * np.ptp(strokes.clock) / period + 2, 30_000))


def clumps(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Input crosses a network, or waits out a stall, and is stamped in clumps as it arrives."""
    usual = log_uniform(settings, 10, 150)
    count, stalls = _ticks(strokes, usual), settings.choice([0, 0.02, 0.1])
    gaps = rng.gamma(shape := log_uniform(settings, 1, 30), usual / shape, count)
    gaps += (rng.random(count) < stalls) * rng.exponential(250, count)
    return _restamped(strokes, strokes.starts[0] + np.cumsum(gaps), settings)


def changing_frame_rate(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The frame rate follows the load, or the heat of the phone."""
    usual = log_uniform(settings, 10, 60)
    load = wander(_ticks(strokes, usual), 1 - log_uniform(settings, 0.002, 0.1), rng).real
    gaps = usual * 2 ** (np.round(0.7 * load) if settings.random() < 0.5 else 0.5 * load)
    return _restamped(strokes, strokes.starts[0] + np.cumsum(gaps), settings)


def disorder(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Moves swap places on their way, or an old one is sent again."""
    inner = (strokes.ranks > 0) & (strokes.ranks < strokes.counts[strokes.owners] - 2)
    rows = np.flatnonzero(inner & (rng.random(len(inner)) < log_uniform(settings, 0.02, 0.3)))
    xy = strokes.xy.copy()
    xy[rows + 1] = strokes.xy[rows - (settings.random() < 0.5)]
    xy[rows] = strokes.xy[rows + 1]
    return replace(strokes, xy=xy)


def hovering(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A mouse or a pen is also reported on its way to each press."""
    room = (strokes.pauses[:-1] * rng.uniform(0.5, 0.95, len(strokes) - 1)).clip(0, 900)
    gaps = np.flatnonzero((room > 50) & strokes.contacts["pressed"][1:])
    ways = Strokes.sampled(
        strokes.starts[gaps + 1] - room[gaps] - 10, room[gaps], min(strokes.period, 16.7)
    )
    u = ways.phase ** rng.lognormal(-0.2, 0.3, len(gaps))[ways.owners]
    way = u * u * (3 - 2 * u) + 0.25 * np.sin(np.pi * u) * wander(len(u), 0.95, rng)
    before = strokes.xy[strokes.lasts[gaps]]
    contacts = strokes.contacts[gaps + 1]
    contacts["pressed"] = contacts["lifted"] = False
    ways = replace(
        ways, xy=way * (strokes.origins[gaps + 1] - before)[ways.owners], contacts=contacts
    )
    return Strokes.merge([strokes, ways.moved(before)])
