"""Word-level scores by character span, segmentation diffs, and suggestions for labelling."""

# This is defined here so that the command line can show it without importing numba.
SUGGESTED_CHARACTERS = 3000
