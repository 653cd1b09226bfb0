"""The image of the graph that HGNSeg builds for a text."""

from ..errors import InputError
from ..graph.drawing import draw_graphs
from ..segmenter.segmenter import Segmenter
from ..text.sentences import MAX_SENTENCE_LENGTH, split_raw_sentences
from .model import HGNSegModel


def draw_text_graph(segmenter: Segmenter, text: str) -> bytes:
    """Return an SVG of the nodes and arcs that the model's settings enable."""
    model = segmenter.model
    if not (isinstance(model, HGNSegModel) and model.network.settings.graph):
        name = segmenter.version or "this model"
        raise InputError(f"{name} has no graph: only {HGNSegModel.name} with graph=true builds one")
    if not 0 < len(text := text.strip()) <= MAX_SENTENCE_LENGTH:
        raise InputError(
            f"the text has {len(text):,} characters, but expected 1 to {MAX_SENTENCE_LENGTH}"
        )
    sentences = split_raw_sentences(text).packed.to_strings()
    settings = model.network.settings
    is_enabled = {"word": settings.lexicon, "ngram": settings.ngrams}
    return draw_graphs(model.build_text_graphs(sentences), list(filter(is_enabled.get, is_enabled)))
