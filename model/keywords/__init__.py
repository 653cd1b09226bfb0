"""Keyword extraction by TF-IDF and TextRank, and the document frequencies that TF-IDF needs."""
