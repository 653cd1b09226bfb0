"""Building and loading HGNSeg, with its encoder and its parser."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..graph.parse import NoParser, Parser
from ..lexicon.vocabulary import Vocabulary
from ..neural.encoder import Encoder
from ..neural.model import NeuralModel
from ..parsing.source import LocatedParser
from .network import HGNSeg
from .settings import HGNSegSettings


class HGNSegModel(NeuralModel):
    name = "hgnseg"
    network: HGNSeg

    @classmethod
    def create_network(
        cls, settings: HGNSegSettings, vocabulary: Vocabulary, encoder: str = ""
    ) -> HGNSeg:
        pretrained_encoder = Encoder.from_pretrained(
            encoder or settings.encoder, settings.encoder_layers, "hgnseg.encoder", settings.dropout
        )
        return HGNSeg(settings, vocabulary, pretrained_encoder)

    @classmethod
    def create_empty_network(cls, manifest: dict[str, Any], vocabulary: Vocabulary) -> HGNSeg:
        # Both backends give the same result, and `torch` needs no optional dependency.
        settings = HGNSegSettings.from_manifest(manifest).model_copy(update={"backend": "torch"})
        return HGNSeg(settings, vocabulary, Encoder.from_config(manifest["encoder"]))

    @classmethod
    def open_parser(
        cls,
        directory: Path,
        manifest: dict[str, Any],
        device: str,
        parser_command: Callable[[], Sequence[str]],
    ) -> Parser:
        if "parser" not in manifest:
            return NoParser()
        return LocatedParser.from_bundle(directory, manifest["parser"], parser_command).open(device)
