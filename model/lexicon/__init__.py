"""Lexical statistics of a corpus: accessor variety, the vocabulary and domain terms."""
