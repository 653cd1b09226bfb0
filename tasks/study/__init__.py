"""Scoring the trials of a study, and writing its report and plots."""
