"""A snapshot of a registered model, and the records that its MLflow tags hold.

Users can edit tags, move aliases and delete versions in MLflow's UI, so none is assumed valid.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...conf.reference import CHALLENGER, CHAMPION
from ...model.errors import InputError
from ...model.files.nesting import parse_json
from .version import Version

CHAMPION_RECORD_TAG = "standing"  # of a registered model
GATE_RECORD_TAG = "passed"  # of a challenger
_MAX_PREVIOUS_CHAMPIONS = 200


class DeletedChampion(NamedTuple):
    """A champion whose version or alias was deleted in MLflow."""

    number: int
    run_id: str  # "" if release 0.3.0 or an earlier one promoted it


@dataclass(frozen=True)
class ChampionRecord:
    """The version numbers of a model's current champion and of its previous champions."""

    champion: int | None = None
    references: tuple[int, ...] = ()  # previous champions that the gate still uses as baselines
    pinned: bool = False
    previous_champions: tuple[int, ...] = ()  # a rollback returns to the last of these
    # If this is set, `champion` is the most recent champion that still exists, and has no alias.
    deleted: DeletedChampion | None = None

    def promote(self, number: int, references: Sequence[int]) -> "ChampionRecord":
        replaced = [self.champion] if self.champion and self.champion != number else []
        return ChampionRecord(
            number, tuple(references), False, (*self.previous_champions, *replaced)
        )

    def roll_back(self) -> "ChampionRecord | None":
        """Return the record with the previous champion pinned, or None if there is none."""
        if self.champion and self.deleted and self.deleted.number != self.champion:
            return ChampionRecord(self.champion, (), True, self.previous_champions)
        if not self.previous_champions:
            return None
        return ChampionRecord(self.previous_champions[-1], (), True, self.previous_champions[:-1])

    def to_tag(self, champion_run_id: str) -> str:
        stored_record = {
            "champion": self.champion,
            "references": self.references,
            "pinned": self.pinned,
            "earlier": self.previous_champions[-_MAX_PREVIOUS_CHAMPIONS:],
            "run": champion_run_id,
        }
        return json.dumps(stored_record)


class GateRecord(NamedTuple):
    """The gate's result for a challenger."""

    champion: int | None  # the version that it was compared with
    references: tuple[int, ...]
    is_held: bool  # it failed a check, and promoting it accepts the loss

    @classmethod
    def from_version(cls, version: Version) -> "GateRecord":
        values = _parse_tag(version.tags, GATE_RECORD_TAG, str(version))
        references = _get_numbers(values.get("references"))
        return cls(values.get("champion", 0), references, bool(values.get("held")))

    def has_passed(self, record: ChampionRecord) -> bool:
        """Return whether the challenger passed every check against the current champion."""
        return self.champion == record.champion and not self.is_held

    def to_tag(self) -> str:
        values = {"champion": self.champion, "references": self.references, "held": self.is_held}
        return json.dumps(values)


@dataclass(frozen=True)
class RegisteredModel:
    name: str  # in the catalog
    registered_name: str  # in MLflow
    tags: Mapping[str, str]
    aliases: Mapping[str, int]
    versions: Mapping[int, Version]  # by number, in ascending order

    @property
    def champion_record(self) -> ChampionRecord:
        values = _parse_tag(self.tags, CHAMPION_RECORD_TAG, self.registered_name)
        stored_champion = _get_numbers([values.get("champion")])
        history = (*_get_numbers(values.get("earlier")), *stored_champion)
        history = tuple(number for number in history if number in self.versions)
        # Releases up to 0.2.0 stored a single reference, under the key `best`.
        references = _get_numbers(values.get("references", [values.get("best")]))
        champion, deleted = self.aliases.get(CHAMPION), None
        if champion not in self.versions:
            champion = history[-1] if history else None
            if stored_champion:
                deleted = DeletedChampion(stored_champion[0], str(values.get("run", "")))
        elif champion not in stored_champion:  # a user moved the alias, which overrides the tag
            references = ()
        other_numbers = self.versions.keys() - {champion}
        return ChampionRecord(
            champion,
            tuple(number for number in references if number in other_numbers),
            bool(champion and values.get("pinned")),
            tuple(number for number in history if number in other_numbers),
            deleted,
        )

    @property
    def champion(self) -> Version | None:
        return self.versions.get(self.champion_record.champion or 0)

    @property
    def challenger(self) -> Version | None:
        number = self.aliases.get(CHALLENGER, 0)
        return None if number == self.aliases.get(CHAMPION) else self.versions.get(number)


def _get_numbers(value: object) -> tuple[int, ...]:
    """Return the integers in `value` if it is a list, and ignore everything else."""
    return tuple(item for item in value if type(item) is int) if isinstance(value, list) else ()


def _parse_tag(tags: Mapping[str, str], key: str, owner: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := parse_json(tags.get(key, "{}")), dict):
            return value
    raise InputError(
        f"the MLflow tag {key!r} of {owner} is not a valid JSON object: delete the tag"
    )
