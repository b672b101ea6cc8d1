"""Plain words for the statistics of an embedding."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import exp, expm1, inf, sinh

_NEARLY_NONE = 0.05


@dataclass(frozen=True, eq=False)
class Wording:
    """`sentence` holds the value at `{}`. `read` undoes the scale that the feature is kept on."""

    sentence: str
    unit: str
    read: Callable[[float], float]
    none: str | None = None
    """What to say instead, where the value is nearly zero."""
    below: float = inf
    """Where this is finite, only a value under it and under the players' is worth a word."""

    def say(self, value: float, low: float, high: float, whose: str = "players") -> str | None:
        """Return None where there is no difference that a reader would call one."""
        own, (least, most) = _rounded(self, value), _range(self, low, high)
        if 0.85 * least <= own <= 1.15 * most or (
            self.below < inf and own > min(self.below, least)
        ):
            return None
        said = self.sentence.format(f"{own:g}{self.unit}")
        if self.none and own < _NEARLY_NONE:
            said = self.none
        players = f"{least:g} to {most:g}" if least < most else f"{most:g}"
        if self.below < inf:
            players = f"at least {least:g}"
        return f"{said}; {whose}: {players}{self.unit}"


def _rounded(wording: Wording, value: float) -> float:
    return float(f"{round(max(wording.read(value), 0), 1):.2g}")


@lru_cache(maxsize=1024)
def _range(wording: Wording, low: float, high: float) -> tuple[float, float]:
    """A reference's ranges are the same at every alert."""
    ends = _rounded(wording, low), _rounded(wording, high)
    return min(ends), max(ends)


def _time(sentence: str, floor: float = 10, none: str | None = None) -> Wording:
    return Wording(sentence, " ms", lambda value: exp(value) - floor, none)


def _part(sentence: str, floor: float, none: str | None = None) -> Wording:
    return Wording(sentence, "%", lambda value: 100 * (exp(value) - floor), none)


def _close(
    sentence: str, none: str, floor: float, scale: float = 200, below: float = 25
) -> Wording:
    """A likeness, which is a sign only where it is close."""
    return Wording(sentence, "%", lambda value: scale * (exp(value) - floor), none, below)


def _share(sentence: str, power: int = 1, none: str | None = None) -> Wording:
    return Wording(sentence, "%", lambda value: 100 * min(max(value, 0), 1) ** power, none)


def _steady(subject: str) -> Wording:
    sentence, none = f"{subject} varies by only {{}}", f"{subject} never varies"
    return Wording(sentence, "%", lambda value: 100 * expm1(value), none, below=60)


def _delay(sentence: str) -> Wording:
    return Wording(sentence, " ms", lambda value: 20 * sinh(value))


def _capped(subject: str) -> Wording:
    sentence = f"{subject} have a hard limit: the longest exceeds the usual by {{}} their spread"
    return Wording(sentence, " times", exp, below=2)


_STRAIGHT, _SMOOTH = "strokes are dead straight", "strokes keep exactly one speed"
_BY_CHANNEL = {
    "timing": {
        "mean_frame_time": _time("points come {} apart", 1, "points come all at once"),
        "mean_pause_in_context": _time(
            "the pause between touches is {}", none="touches follow each other with no pause"
        ),
        "mean_interval_in_context": _time("touches begin {} apart"),
        "mean_duration_in_context": _time("touches last {}", none="touches take no time at all"),
        "spread_pause_in_context": _steady("the pause between touches"),
        "spread_interval_in_context": _steady("the time between touches"),
        "spread_duration_in_context": _steady("the duration of touches"),
        "mean_overlaps_in_context": _share(
            "{} of touches overlap the one before", none="no touch overlaps another"
        ),
        "mean_equal_intervals_in_context": _share("{} of the times between touches are equal", 2),
        "mean_equal_durations_in_context": _share("{} of touches last equally long", 2),
        "mean_equal_pauses_in_context": _share("{} of the pauses between touches are equal", 2),
        "mean_beat_interval_in_context": _close(
            "the rhythm repeats, with times {} different",
            "the rhythm repeats exactly",
            2e-3,
            below=10,
        ),
        "interval_extreme": _capped("the times between touches"),
        "hold_extreme": _capped("the durations of touches"),
    },
    "place": {
        "mean_loop_place_in_context": _close(
            "a round of touches repeats, missing its places by {} of the play area",
            "a round of touches repeats on exactly the same spots",
            5e-4,
            100,
            5,
        ),
        "returns": _share("{} of touches come back to exactly the pixel of an earlier one"),
        "slides": _share(
            "{} of touches slide while they are held", none="no touch slides while it is held"
        ),
        "equal_slides": _share("{} of touches slide exactly as far as each other", 2),
    },
    "speed": {
        "mean_speed_variation": _part("speed within a stroke varies by {}", 0.02, _SMOOTH),
        "mean_peak_time": _share("strokes are fastest {} of the way through"),
        "mean_first_speed": _part("strokes set off at {} of their mean speed", 0.03),
        "mean_last_speed": _part(
            "strokes end at {} of their mean speed", 0.03, "strokes end at a standstill"
        ),
        "mean_step_change": _part(
            "a step's length differs from the last by {}",
            0.01,
            "all steps of a stroke are equally long",
        ),
        "mean_velocity_change": _part("speed changes by {} from point to point", 0.01, _SMOOTH),
        "mean_equal_steps": _share("{} of steps are exactly like the one before"),
        "mean_largest_step": Wording("a stroke's largest step is {} its mean step", " times", exp),
        "mean_resting": _share(
            "strokes stand still for {} of their time", none="strokes never rest"
        ),
        "mean_start_delay": _delay("strokes wait {} before they move"),
        "mean_end_delay": _delay("strokes wait {} before they end"),
        "spread_speed_variation": _steady("the way that strokes speed up and slow down"),
        "spread_speed_in_context": _steady("the speed of strokes"),
    },
    "path": {
        "mean_detour": _part("strokes lose {} of their length to detours", 1e-3, _STRAIGHT),
        "mean_bulge": _part("strokes bow out by {} of their length", 2e-3, _STRAIGHT),
        "mean_turning": Wording(
            "strokes turn through {}", " degrees", lambda v: 57.3 * exp(v) - 1.1, _STRAIGHT
        ),
        "mean_one_way_turning": _share("{} of a stroke's turning goes one way"),
        "mean_wobble": _part(
            "the path sways sideways by {} of each step", 3e-3, "the path has no tremor"
        ),
        "mean_aligned_steps": _share("{} of the path runs exactly along an axis or a diagonal"),
        "spread_turning": _steady("the turning of strokes"),
        "spread_bulge": _steady("the bow of strokes"),
        "spread_wobble": _steady("the tremor of strokes"),
        "spread_size_in_context": _steady("the length of strokes"),
        "mean_nearest_motion_in_context": _close(
            "each stroke has a near copy, {} different", "strokes have exact copies", 2e-3, 100
        ),
        "mean_loop_motion_in_context": _close(
            "a round of strokes repeats, with shapes {} different",
            "a round of strokes repeats with exactly the same shapes",
            2e-3,
        ),
        "mean_nearest_outline": _close(
            "each stroke's outline has a twin, which differs {} as much as the others do",
            "strokes are exact copies of each other's outlines",
            0.03,
            100,
            15,
        ),
    },
}
WORDINGS = {name: each for some in _BY_CHANNEL.values() for name, each in some.items()}
CHANNELS = {name: channel for channel, some in _BY_CHANNEL.items() for name in some}
CAUGHT = (
    ("timing", "touches come as a tool sends them, and not as a hand does in this game"),
    ("place", "touches repeat, or follow each other, as no hand's do in this game"),
    ("path", "strokes are shaped as a tool draws them, and not as a hand does in this game"),
    ("speed", "strokes speed up and slow down as no hand's do in this game"),
    ("path", "the lengths or directions of strokes follow a rule that no hand keeps in this game"),
    ("place", "touches land as a tool places them, and not as a hand does in this game"),
    ("timing", "touches last as long as a tool holds them, and not as a hand does in this game"),
    ("timing", "the pauses between touches follow a rule that no hand keeps in this game"),
)
"""The channel and the finding of each of a classifier's traits, in the order of `Trait`."""
