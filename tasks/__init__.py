"""The stages of the workflow, with one package for each part of the architecture diagram."""
