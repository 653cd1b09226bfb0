"""Code shared by the neural models: the encoder, tags, batching, training and bundles."""

from .jumps import jump_connections

__all__ = ["jump_connections"]
