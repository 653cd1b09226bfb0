"""Prefect flows and their deployments."""

from ..tasks.runtime.environment import set_library_defaults

set_library_defaults()  # before any flow imports Prefect
