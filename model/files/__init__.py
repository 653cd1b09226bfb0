"""Readers for input files (corpora, dictionaries and raw text), and atomic writers."""
