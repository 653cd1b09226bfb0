"""The adapter from a network to the segmenter's model interface, and its bundle format."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pyarrow as pa
import safetensors.numpy
import safetensors.torch

from .. import bundle
from ..graph.building import build_graphs
from ..graph.parse import NoParser, Parser, build_parse_table
from ..lexicon.terms import Terms
from ..lexicon.vocabulary import Vocabulary
from ..redaction import copy_redacted_bundle, mask_stored_strings
from ..text.folding import get_folding_table
from ..text.packing import PackedStrings
from ..text.sentences import Sentences
from ..text.tables import build_sentence_table
from .devices import check_device
from .network import SegmentingNetwork
from .windows import predict_in_windows


class ParserFiles(Protocol):
    def add_to_bundle(self, bundle_directory: Path) -> dict[str, str]: ...


@dataclass
class NeuralModel:
    """A network with its parser. Each subclass defines how its network is built."""

    network: SegmentingNetwork
    parser: Parser
    words: list[str]
    name: ClassVar[str]
    uses_all_cores: ClassVar[bool] = True

    @classmethod
    def create_network(
        cls, settings: Any, vocabulary: Vocabulary, encoder: str = ""
    ) -> SegmentingNetwork:
        """Return a network to train. A non-empty `encoder` overrides `settings.encoder`."""
        raise NotImplementedError

    @classmethod
    def create_empty_network(
        cls, manifest: dict[str, Any], vocabulary: Vocabulary
    ) -> SegmentingNetwork:
        """Return an untrained network with the architecture that `manifest` describes."""
        raise NotImplementedError

    @classmethod
    def open_parser(
        cls,
        directory: Path,
        manifest: dict[str, Any],
        device: str,
        parser_command: Callable[[], Sequence[str]],
    ) -> Parser:
        return NoParser()

    @classmethod
    def load_network(cls, directory: Path, manifest: dict[str, Any]) -> SegmentingNetwork:
        vocabulary = Vocabulary.from_arrays(
            safetensors.numpy.load_file(directory / bundle.VOCABULARY_FILENAME)
        )
        network = cls.create_empty_network(manifest, vocabulary)
        network.load_state_dict(safetensors.torch.load_file(directory / bundle.WEIGHTS_FILENAME))
        if bundle.TERMS_FILENAME in manifest["crc32"]:
            network.terms = Terms.from_arrays(
                safetensors.numpy.load_file(directory / bundle.TERMS_FILENAME)
            )
        return network.eval()

    @classmethod
    def load(
        cls,
        directory: Path,
        manifest: dict[str, Any],
        device: str,
        parser_command: Callable[[], Sequence[str]],
    ) -> Self:
        check_device(device)
        parser = cls.open_parser(directory, manifest, device, parser_command)
        network = cls.load_network(directory, manifest).to(device)
        network.prepare_for_inference()
        return cls(network, parser, bundle.read_words(directory))

    @classmethod
    def save(
        cls,
        directory: Path,
        network: SegmentingNetwork,
        parser: ParserFiles,
        words: Sequence[str],
        lineage: dict[str, Any],
    ) -> None:
        safetensors.torch.save_model(network, str(directory / bundle.WEIGHTS_FILENAME))
        safetensors.numpy.save_file(
            network.vocabulary.to_arrays(), directory / bundle.VOCABULARY_FILENAME
        )
        mask_stored_strings(directory / bundle.VOCABULARY_FILENAME)
        manifest_fields = {
            "settings": network.settings.model_dump(),
            **network.describe_architecture(),
        }
        if network.settings.needs_parses:
            manifest_fields["parser"] = parser.add_to_bundle(directory)
        bundle.write_manifest(directory, words, model=cls.name, **manifest_fields, lineage=lineage)

    def get_training_words(self) -> list[str]:
        return self.words

    def copy_without_raw_text(self) -> Self | None:
        """Return a model with the same weights and no terms, or None if this one has no terms."""
        if not len(self.network.terms.bonuses):
            return None
        network = copy(self.network)
        network.terms = Terms()
        return replace(self, network=network)

    def compute_word_masks(self, codes: np.ndarray) -> np.ndarray:
        """Set bit n at each position where a word of n characters from the word list begins."""
        vocabulary = self.network.vocabulary
        folded_text = PackedStrings(get_folding_table()[codes], np.array([0, len(codes)]))
        starts, lengths, entries = vocabulary.word_trie.find_matches(folded_text)
        is_listed = vocabulary.list_levels[entries] > 0
        masks = np.bincount(starts[is_listed], 1 << lengths[is_listed], minlength=len(codes))
        return masks.astype(np.uint16)

    def build_text_graphs(self, texts: list[str]) -> pa.Table:
        sentences = build_sentence_table(
            Sentences(PackedStrings.from_strings(texts), np.empty(0)), is_labeled=False
        )
        return build_graphs(
            sentences, build_parse_table(self.parser.parse(texts)), self.network.vocabulary
        )

    def predict_word_starts(self, codes: np.ndarray) -> np.ndarray:
        starts = predict_in_windows(
            codes, lambda texts: self.network.predict_word_starts(self.build_text_graphs(texts))
        )
        return starts.astype(np.uint8)


def save_with_terms(
    source_directory: Path, output_directory: Path, terms: Terms, lineage: dict[str, Any]
) -> None:
    """Copy the bundle in `source_directory` to `output_directory`, and add `terms` to it."""
    manifest = copy_redacted_bundle(source_directory, output_directory)
    safetensors.numpy.save_file(terms.to_arrays(), output_directory / bundle.TERMS_FILENAME)
    mask_stored_strings(output_directory / bundle.TERMS_FILENAME)
    manifest_fields = {key: manifest[key] for key in manifest if key not in ("format", "crc32")}
    bundle.write_manifest(
        output_directory,
        bundle.read_words(output_directory),
        **manifest_fields | {"lineage": lineage},
    )
