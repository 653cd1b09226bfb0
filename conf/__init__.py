"""Typed settings, presets, studies, model references and the workspace layout."""
