"""Fill numba's cache before the tests, whose processes would otherwise each compile the kernels."""

import tempfile
from pathlib import Path

from support import make_corpus, train_tiny_model
from tagged_bundle import copy_with_tagger

import cwsflow

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        (bundle := Path(directory, "plain")).mkdir()
        train_tiny_model("fast", make_corpus(150), bundle, epochs=1)
        cwsflow.load(copy_with_tagger(bundle, Path(directory, "tagged"))).warm()
