"""Characters, sentences and string matching, on arrays of code points."""
