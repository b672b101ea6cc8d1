"""A recording's two passages, drawn over each other on one time axis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment
from markupsafe import Markup

_LEFT, _RIGHT, _ROW, _GAP = 56, 706, 76, 22
_STYLES = (("#e69f00", 7), ("#1f7fd1", 2.5))
"""The original's colour and width, and the copy's. Both show on a light page and a dark one."""

_FIGURE = Environment(autoescape=True).from_string(
    """\
<figure class="passages">
<svg viewBox="0 0 720 248" role="img" fill="currentColor" font-size="11" text-anchor="middle"
 aria-label="Where each stroke was, over time: the original under its copy">
{%- for tick in ticks %}
<line x1="{{ tick.x }}" x2="{{ tick.x }}" y1="26" y2="226" stroke="currentColor" opacity=".15"/>
<text x="{{ tick.x }}" y="241">{{ tick.label }}</text>
{%- endfor %}
<text x="22" y="76">Across</text><text x="22" y="176">Down</text>
{%- for each in passages %}
<text x="{{ 80 * loop.index + 32 }}" y="14">{{ each.role }}</text>
<g fill="none" stroke="{{ each.colour }}" stroke-width="{{ each.width }}" stroke-linecap="round">
<polyline points="{{ 80 * loop.index - 10 }},10 {{ 80 * loop.index }},10"/>
{%- for line in each.lines %}<polyline points="{{ line }}"/>{% endfor %}
</g>
{%- endfor %}
</svg>
<figcaption>
{%- for each in passages %}{{ each.caption }}.<br>{% endfor %}
The first {{ shown }} strokes, each as a line from press to lift. The original is brought to the
copy's speed and screen.
</figcaption>
</figure>"""
)


def draw_passages(evidence: Mapping[str, Any], names: bool = True) -> Markup | None:
    """A `<figure>` that needs no script or style, or None for evidence of another kind.

    Without `names` it does not say whose the original is, as an appeal file must not.
    """
    try:
        passages = list(zip(evidence["passages"], _STYLES, ("Original", "Copy"), strict=True))
        ends = np.array([_ends(passage) for passage, _, _ in passages], float)
        captions = [_caption(role, each, names or role == "Copy") for each, _, role in passages]
        low, high = ends.min((0, 2, 3)), ends.max((0, 2, 3))
    except (KeyError, TypeError, ValueError):
        return None
    if not np.isfinite(ends).all():
        return None
    shares = (ends - low[:, None, None]) / np.maximum(high - low, 1e-9)[:, None, None]
    drawn = [
        {"lines": _lines(own), "colour": colour, "width": width, "role": role, "caption": caption}
        for own, (_, (colour, width), role), caption in zip(shares, passages, captions, strict=True)
    ]
    ticks = _ticks((high[0] - low[0]) / 1000)
    return Markup(_FIGURE.render(passages=drawn, ticks=ticks, shown=ends.shape[-1]))


def _ends(passage: Mapping[str, Any]) -> list[Any]:
    """[3, 2, strokes]: t, x and y, at each stroke's start and end."""
    pairs = (("t", "duration"), ("x", "dx"), ("y", "dy"))
    return [(passage[start], np.add(passage[start], passage[size])) for start, size in pairs]


def _caption(role: str, passage: Mapping[str, Any], named: bool) -> str:
    first = int(passage["stroke"])
    strokes = f"{role}: strokes {first + 1:,} to {first + int(passage['strokes']):,}"
    if named and "session" in passage:
        place = f"partition {passage['partition']}, from offset {passage['offset']}"
        return f"{strokes} of session {passage['session']} ({place})"
    return strokes


def _lines(shares: np.ndarray) -> list[str]:
    t = _LEFT + (_RIGHT - _LEFT) * shares[0]
    rows = (36 + row * (_ROW + _GAP) + _ROW * shares[1 + row] for row in range(2))
    lines = (zip(*t, *places, strict=True) for places in rows)
    return [f"{a:.1f},{c:.1f} {b:.1f},{d:.1f}" for row in lines for a, b, c, d in row]


def _ticks(seconds: float) -> list[dict[str, object]]:
    steps = (size * 10.0**power for power in range(-1, 5) for size in (1, 2, 5))
    step = next((each for each in steps if seconds / each <= 10), seconds)
    return [
        {"x": round(_LEFT + (_RIGHT - _LEFT) * at / seconds, 1), "label": f"{at:g} s"}
        for at in np.arange(0, seconds, step).round(1).tolist()
    ]
