"""CLNN: segmentation as clustering of characters by the word that each belongs to (Zhao)."""
