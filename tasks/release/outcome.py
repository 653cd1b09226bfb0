"""The result of releasing one model: its version, its evaluations and its promotion status."""

from dataclasses import dataclass
from typing import NamedTuple

from ..registry.champions import ReleasedModel
from ..registry.client import Version
from ..registry.stored_model import StoredModel
from .evaluation import Evaluation
from .promotion import ALREADY_CHAMPION_REASON, GateResult
from .tabulation import Status
from .tag_evaluation import TagScores


class PromotionStatus(NamedTuple):
    label: Status  # for the report's table
    singular_phrase: str  # follows one version in a sentence
    plural_phrase: str  # follows several versions


PROMOTED = PromotionStatus(Status.CHAMPION, "is the champion", "are the champions")
UNCHANGED = PromotionStatus(Status.CHAMPION, "stays the champion", "stay the champions")
PENDING = PromotionStatus(Status.CHALLENGER, "awaits manual promotion", "await manual promotion")
HELD = PromotionStatus(Status.CHALLENGER, "is held as the challenger", "are held as challengers")
REJECTED = PromotionStatus(Status.NOT_PROMOTED, "is not promoted", "are not promoted")


@dataclass(frozen=True)
class ReleaseOutcome:
    version: Version
    stored: StoredModel
    dev: Evaluation
    test: Evaluation
    gate_result: GateResult
    tag_scores: TagScores

    @property
    def status(self) -> PromotionStatus:
        decision = self.gate_result.decision
        if self.gate_result.needs_manual_promotion:
            return HELD if decision.is_held else PENDING
        if decision.reason == ALREADY_CHAMPION_REASON:
            return UNCHANGED
        return PROMOTED if decision.promote else REJECTED

    @property
    def preferred_model(self) -> ReleasedModel:
        """The champion if there is one and this version failed a check, otherwise itself."""
        model = ReleasedModel(self.version, self.stored)
        return (self.gate_result.champion or model) if self.status in (REJECTED, HELD) else model

    def __str__(self) -> str:
        reason = "" if self.status == UNCHANGED else f": {self.gate_result.decision.reason}"
        return f"{self.version} {self.status.singular_phrase}{reason}."
