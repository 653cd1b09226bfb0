"""The record that each check of the gate returns, and the decision that follows from the list."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    reason: str  # a clause that explains the result
    measured: float | None = None  # F1 points, or a count if it is an int; None if not measurable
    limit: float | None = None
    is_lower_limit: bool = False
    # If only such checks fail, the version is held as the challenger for a person to accept.
    can_be_accepted: bool = False


@dataclass(frozen=True)
class Decision:
    reason: str  # clauses joined by "; ", of which the first explains the deciding check
    checks: Sequence[Check] = ()

    @property
    def promote(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def is_held(self) -> bool:
        failures = [check for check in self.checks if not check.passed]
        return bool(failures) and all(check.can_be_accepted for check in failures)


def find_deciding_failure(checks: Sequence[Check]) -> Check | None:
    """Return the first check that rejects the version, or else the first that holds it."""
    failures = (check for check in checks if not check.passed)
    return min(failures, key=lambda check: check.can_be_accepted, default=None)
