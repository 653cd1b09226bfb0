"""Rendering matplotlib figures as SVG."""

import io
import warnings
from collections.abc import Callable
from typing import Any

# Labels are written as text, so the viewer's fonts render Chinese, and "$" does not start mathtext.
_RC_PARAMS = {"svg.fonttype": "none", "text.parse_math": False, "svg.hashsalt": "cwsflow"}


def render_svg(draw_figure: Callable[[Any], object], width: float, height: float) -> bytes:
    """Call `draw_figure` on a new figure of `width` by `height` inches, and return the SVG."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_RC_PARAMS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw_figure(figure := Figure((width, height), layout="constrained"))
        figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return buffer.getvalue()
