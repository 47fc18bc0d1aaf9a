"""A grid of numbers as a Vega-Lite picture. One embedded image is far lighter than a mark for each cell."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

# Both ramps are readable with the common kinds of colour blindness (viridis, and ColorBrewer's RdBu).
_SEQUENTIAL = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"]
_DIVERGING = ["#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b"]
_GAP = (170, 170, 170)


def heatmap(grid: NDArray[Any], legend: str, centred: bool = False, width: int = 460) -> dict[str, Any]:
    """Row 0 is at the bottom and NaN is grey. `centred` puts zero in the middle of the colours."""
    known = np.isfinite(grid)
    low, high = (float(grid[known].min()), float(grid[known].max())) if known.any() else (0.0, 0.0)
    if centred:
        high = max(-low, high)
        low = -high
    if low == high:
        low, high = low - 1, high + 1
    colours = _DIVERGING if centred else _SEQUENTIAL
    stops = np.linspace(low, high, len(colours))
    ramp = np.array([ImageColor.getrgb(colour) for colour in colours])
    pixels = np.stack([np.interp(np.where(known, grid, low), stops, channel) for channel in ramp.T], axis=-1)
    pixels[~known] = _GAP
    height = int(np.clip(width * grid.shape[0] / grid.shape[1], 160, 340))
    picture = Image.fromarray(pixels[::-1].astype(np.uint8)).resize((width, height), Image.Resampling.NEAREST)
    png = io.BytesIO()
    picture.save(png, "PNG")
    url = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    image = {
        "type": "image",
        "width": width,
        "height": height,
        "align": "left",
        "baseline": "top",
        "aria": False,
    }
    colour = {
        "field": "stop",
        "type": "quantitative",
        "scale": {"domain": stops.tolist(), "range": colours, "interpolate": "rgb"},
        "legend": {"title": legend, "format": ",.4~r", "gradientLength": height - 20, "tickCount": 5},
    }
    return {
        "width": width,
        "height": height,
        "data": {"values": [{"stop": low}]},
        "layer": [
            # An invisible mark that carries the legend.
            {"mark": {"type": "rect", "width": 0, "height": 0, "aria": False}, "encoding": {"color": colour}},
            {"mark": image, "encoding": {"url": {"value": url}, "x": {"value": 0}, "y": {"value": 0}}},
        ],
    }
