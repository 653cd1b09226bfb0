"""Draw sentence graphs as SVG: parse arcs above the characters, and span nodes below them."""

from collections.abc import Collection, Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

import pyarrow as pa

from ..text.tables import flatten_column, join_strings
from .building import SPAN_KINDS, get_character_offsets, get_span_matches

_FONT = "'PingFang SC', 'Noto Sans CJK SC', 'Microsoft YaHei', sans-serif"
_INK, _MUTED_INK = "#22262b", "#5d646d"
# The label, the line colour and the fill colour of each part of the image.
_STYLES = {
    "parse": ("句法弧 parse arc", "#5b50a8", "#efedf9"),
    "word": ("词节点 word node", "#1c6b62", "#e0f1ee"),
    "ngram": ("n 元组节点 n-gram node", "#96570f", "#fbefdc"),
}
# Sizes are in pixels.
_MARGIN, _CELL_WIDTH, _CELL_HEIGHT = 20, 38, 40
_ARC_STEP, _ROW_HEIGHT, _NODE_HEIGHT, _LEGEND_ITEM_WIDTH = 16, 30, 24, 150

Range = tuple[int, int]


def draw_graphs(graphs: pa.Table, span_kinds: Collection[str] = SPAN_KINDS) -> bytes:
    """Return one image of the rows of a graph table, with the span nodes of `span_kinds`."""
    offsets = get_character_offsets(graphs)
    text = "".join(c if c.isprintable() else "\ufffd" for c in join_strings(graphs["text"]))
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": _FONT})
    _add_element(svg, "title", text)
    _add_element(svg, "rect", width="100%", height="100%", fill="#fff")
    y = _draw_parse(_add_element(svg, "g", id="parse"), graphs)
    characters = _add_element(
        svg, "g", id="characters", font_size=24, text_anchor="middle", fill=_INK
    )
    for index, character in enumerate(text):
        _add_element(characters, "text", character, x=_to_x(index + 0.5), y=y + 29)
    y += _CELL_HEIGHT
    for kind in span_kinds:
        starts, lengths, _ = get_span_matches(graphs, kind, offsets)
        spans = list(zip(starts.tolist(), (starts + lengths).tolist(), strict=True))
        y = _draw_span_nodes(_add_element(svg, "g", id=kind), kind, text, spans, y + 12)
    _draw_legend(_add_element(svg, "g", font_size=12, fill=_MUTED_INK), y + _MARGIN)
    width = 2 * _MARGIN + max(len(text) * _CELL_WIDTH, len(_STYLES) * _LEGEND_ITEM_WIDTH + 10)
    height = y + 2 * _MARGIN + 12
    svg.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    return tostring(svg, "utf-8", xml_declaration=True)


def _draw_parse(group: Element, graphs: pa.Table) -> int:
    """Draw the parser's words with an arrow from each head, and return the top of the words."""
    offsets, (_, colour, fill) = get_character_offsets(graphs), _STYLES["parse"]
    starts, ends = (flatten_column(graphs, f"parse_{side}", offsets) for side in ("start", "end"))
    centres, arcs, first_word = ((starts + ends) / 2).tolist(), [], 0
    for heads in graphs["parse_head"].to_pylist():
        arcs += [(first_word + h, first_word + d) for d, h in enumerate(heads) if h >= 0]
        first_word += len(heads)
    # An arc is one level above the highest arc that it encloses.
    gap_levels, arc_levels = [0] * len(centres), {}
    for arc in sorted(arcs, key=lambda arc: abs(arc[0] - arc[1])):
        left, right = sorted(arc)
        arc_levels[arc] = level = 1 + max(gap_levels[left:right], default=0)
        gap_levels[left:right] = [level] * (right - left)
    y = _MARGIN + _ARC_STEP * max(gap_levels, default=0) + 8
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        _draw_box(group, (start, end), y, _CELL_HEIGHT, fill=fill)
    for (head, dependent), level in arc_levels.items():
        direction, top = 1 if dependent > head else -1, y - 8 - _ARC_STEP * level
        x1, x2, radius = _to_x(centres[head]) + 7 * direction, _to_x(centres[dependent]), 12
        turn = radius * direction
        curve = (
            f"M{x1} {y}V{top + radius}q0 {-radius} {turn} {-radius}"
            f"H{x2 - turn}q{turn} 0 {turn} {radius}V{y - 6}"
        )
        _add_element(group, "path", d=curve, fill="none", stroke=colour, stroke_width=1.3)
        _add_element(
            group, "polygon", points=f"{x2 - 4},{y - 8} {x2 + 4},{y - 8} {x2},{y}", fill=colour
        )
    return y


def _draw_span_nodes(group: Element, kind: str, text: str, spans: Iterable[Range], y: int) -> int:
    """Draw each node under its characters, in the first free row. Return the bottom of the rows."""
    _, colour, fill = _STYLES[kind]
    row_ends: list[int] = []
    for start, end in sorted(spans):
        row = next((row for row, last in enumerate(row_ends) if last <= start), len(row_ends))
        row_ends[row : row + 1] = [end]
        top = y + row * _ROW_HEIGHT
        _draw_box(group, (start, end), top, _NODE_HEIGHT, fill=fill, stroke=colour)
        position = {"x": _to_x((start + end) / 2), "y": top + 17, "text_anchor": "middle"}
        _add_element(group, "text", text[start:end], font_size=14, fill=colour, **position)
    return y + len(row_ends) * _ROW_HEIGHT


def _draw_legend(group: Element, y: int) -> None:
    for index, (label, colour, fill) in enumerate(_STYLES.values()):
        x = _MARGIN + 2 + index * _LEGEND_ITEM_WIDTH
        _add_element(group, "rect", x=x, y=y, width=12, height=12, rx=3, fill=fill, stroke=colour)
        _add_element(group, "text", label, x=x + 18, y=y + 10)


def _draw_box(group: Element, span: Range, y: int, height: int, **style: str) -> None:
    x, width = _to_x(span[0]) + 2, (span[1] - span[0]) * _CELL_WIDTH - 4
    _add_element(group, "rect", x=x, y=y, width=width, height=height, rx=6, **style)


def _to_x(position: float) -> int:
    return round(_MARGIN + position * _CELL_WIDTH)


def _add_element(
    parent: Element, tag: str, text: str | None = None, /, **attributes: object
) -> Element:
    """Append an element. An underscore in an attribute's name becomes a hyphen."""
    names_and_values = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    element = SubElement(parent, tag, names_and_values)
    element.text = text
    return element
