"""Plotting the scores of a study."""

from pathlib import Path
from typing import Any

import numpy as np

from ...model.files.atomic_writes import write_file_atomically
from ..release.svg import render_svg

_PANEL_PADDING_ROWS = 2.5  # the height of a panel's title and axis
_FIGURE_WIDTH_INCHES, _ROW_HEIGHT_INCHES, _FOOTER_HEIGHT_INCHES = 8, 0.3, 0.5


def write_plot(path: Path, score_name: str, panels: dict[str, dict[str, list[float]]]) -> None:
    """Write an SVG with one panel per held-out set, one row per variant and one point per seed.

    `panels` maps each panel's title to the scores of each variant.
    """
    row_counts = [len(variants) + _PANEL_PADDING_ROWS for variants in panels.values()]

    def draw_figure(figure: Any) -> None:
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=row_counts)
        for (axes,), (title, variants) in zip(grid, panels.items(), strict=True):
            for row, values in enumerate(variants.values()):
                if values:
                    axes.plot(values, [row] * len(values), "o", color="tab:blue", alpha=0.5)
                    axes.plot(np.mean(values), row, "|", color="black", markersize=16)
            axes.set_yticks(range(len(variants)), list(variants))
            axes.set(title=title, ylim=(len(variants) - 0.5, -0.5))
            axes.grid(axis="x", alpha=0.3)
        figure.supxlabel(f"{score_name} (point: one seed, bar: mean)")

    height = _ROW_HEIGHT_INCHES * sum(row_counts) + _FOOTER_HEIGHT_INCHES
    with write_file_atomically(path) as file:
        file.write(render_svg(draw_figure, _FIGURE_WIDTH_INCHES, height))
