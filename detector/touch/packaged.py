"""The model files that come with the package."""

from pathlib import Path

_FOLDER = Path(__file__).parents[1]
PACKAGED = {
    "2e8e6f98084234ff": _FOLDER / "touch.safetensors",
    "1db711e81ad60037": _FOLDER / "touch-1db711e81ad60037.safetensors",
    "0bc47b2d6e77f044": _FOLDER / "touch-0bc47b2d6e77f044.safetensors",
}
"""By name, the newest first. An earlier one serves the deployments whose reference it encoded."""
SHIPPED = next(iter(PACKAGED.values()))
