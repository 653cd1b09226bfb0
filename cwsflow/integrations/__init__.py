"""Adapters that let other libraries use a segmenter."""
