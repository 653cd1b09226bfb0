"""An HTTP server for a segmenter, which loads each new champion automatically."""
