"""The data preparation stages: inbox, ingest, split, parse, n-grams, lexicon and graphs."""
