"""The part-of-speech tagger, which runs on the words of any model."""
