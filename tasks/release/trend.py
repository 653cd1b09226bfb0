"""F1 per corpus over a model's recent versions: plots, and sparklines for the terminal."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from ...model.errors import FileError
from ..registry.client import Registry, Version
from ..registry.stored_model import StoredModel
from .evaluation import ALL_CORPORA
from .svg import render_svg
from .tabulation import Plot, Table, format_percent

_MAX_VERSION_COUNT = 14
_MIN_AXIS_RANGE = 0.5  # in F1 points, so that noise is not magnified
_SPARKLINE_LEVELS = "▁▂▃▄▅▆▇█"
_MAX_PLOT_COUNT = 12
_MAX_NAME_LENGTH = 20
_PLOT_SIZE_INCHES = 4, 1.9


class Curve(NamedTuple):
    model: str
    corpus: str
    split: str
    scores: dict[int, float]  # F1 by version number
    champions: frozenset[int]  # the versions that are or were the champion

    @property
    def axis_limits(self) -> tuple[float, float]:
        low, high = min(self.scores.values()), max(self.scores.values())
        padding = max(0, _MIN_AXIS_RANGE - (high - low)) / 2
        return low - padding, high + padding


def build_trend_table(curves: Sequence[Curve]) -> Table:
    rows = []
    for curve in curves:
        (first_version, first_f1), *_, (last_version, last_f1) = curve.scores.items()
        versions = f"{curve.model}:{first_version} to {last_version}"
        scores = format_percent(first_f1), _format_sparkline(curve), format_percent(last_f1)
        rows.append([versions, curve.corpus, curve.split, *scores])
    columns = ["Versions", "Corpus", "Set", "First version", "Trend", "Last version"]
    note = "Each score is from that version's own run, so it can change when a corpus grows."
    plots = list(map(_plot_curve, curves[:_MAX_PLOT_COUNT]))
    return Table("F1 of recent versions", columns, rows, note, plots)


def _plot_curve(curve: Curve) -> Plot:
    title = f"{curve.model} on {_format_corpus_name(curve.corpus)} ({curve.split})"
    return Plot(title, render_svg(partial(_draw_curve, curve, title), *_PLOT_SIZE_INCHES))


def _draw_curve(curve: Curve, title: str, figure: Any) -> None:
    axes = figure.add_subplot()
    scores, (low, high) = list(curve.scores.values()), curve.axis_limits
    colors = ["tab:blue" if number in curve.champions else "white" for number in curve.scores]
    axes.plot(scores, color="tab:blue")
    axes.scatter(range(len(scores)), scores, c=colors, edgecolors="tab:blue", zorder=3)
    axes.set_xticks(range(len(scores)), list(map(str, curve.scores)))
    axes.set_xlabel("Version (hollow: has never been the champion)", fontsize=8)
    axes.set_ylim(low - (high - low) / 8, high + (high - low) / 8)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.tick_params(labelsize=8)
    axes.grid(axis="y", alpha=0.3)
    axes.set_title(f"{title}: {scores[-1]:.2f}", fontsize=10, loc="left")


def load_score_curves(registry: Registry, latest_versions: Sequence[Version]) -> list[Curve]:
    """Load the F1 that recent versions had at registration, for the corpora of `latest_versions`.

    A corpus's curve uses its dev scores, or its test scores if it has no dev split.
    """
    curves = []
    for latest in reversed(latest_versions):
        record = registry.get_champion_record(latest.name)
        champions = frozenset([*record.previous_champions, record.champion or 0])
        earlier_versions = [
            version
            for version in registry.list_versions(latest.name)
            if version.number < latest.number
        ]
        history = {
            version.number: _read_f1_scores(registry, version)
            for version in [*earlier_versions, latest][-_MAX_VERSION_COUNT:]
        }
        latest_scores = history[latest.number]
        for corpus, split in latest_scores:
            key = corpus, split
            points = {number: scores[key] for number, scores in history.items() if key in scores}
            if len(points) > 1 and (split == "dev" or (corpus, "dev") not in latest_scores):
                curves.append(Curve(latest.name, corpus, split, points, champions))
    return curves


def _read_f1_scores(registry: Registry, version: Version) -> dict[tuple[str, str], float]:
    """Map (corpus, split) to F1. Return {} if `version` is corrupt or was registered manually."""
    with suppress(FileError):
        scores_by_split = StoredModel.from_version(version, registry.workspace).read_scores() or {}
        return {
            (corpus, split): scores["f1"]
            for split, corpus_scores in scores_by_split.items()
            for corpus, scores in corpus_scores.items()
            if corpus != ALL_CORPORA
        }
    return {}


def _format_sparkline(curve: Curve) -> str:
    low, high = curve.axis_limits
    scale = (len(_SPARKLINE_LEVELS) - 1) / (high - low)
    return "".join(
        _SPARKLINE_LEVELS[round((score - low) * scale)] for score in curve.scores.values()
    )


def _format_corpus_name(name: str) -> str:
    """Truncate `name`, and remove control characters, which XML cannot represent."""
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"
