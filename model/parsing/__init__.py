"""Dependency parsers, and the training of a parser in LTP's format."""
