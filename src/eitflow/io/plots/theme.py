"""The colors and colormaps of all plots. Every colormap is colorblind-safe."""

from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap

TEXT_COLOR = "#1c2530"
MUTED_COLOR = "#66717e"
FILL_COLOR = "#dde1e6"
WARNING_COLOR = "#c2185b"
ACCENT_COLOR = "#2166ac"
LINE_COLORS = (ACCENT_COLOR, "#e08214", "#762a83", "#1b7837")

DIVERGING_COLORMAP = LinearSegmentedColormap.from_list(
    "diverging", [ACCENT_COLOR, "#eceff1", "#e08214"]
)
CONDUCTIVITY_COLORMAP = colormaps["cividis"]
PROBABILITY_COLORMAP = colormaps["viridis"]
UNCERTAINTY_COLORMAP = colormaps["magma"]
