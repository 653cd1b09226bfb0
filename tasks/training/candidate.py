"""A candidate is a model before registration: an MLflow run, a storage location and a lineage."""

from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version as get_package_version
from typing import Any

from ...conf.names import ModelName
from ..data.dataset import Dataset
from ..registry.client import Registry
from ..registry.lineage import CorpusRecord, Lineage
from ..registry.stored_model import StoredModel
from ..runtime.context import Runtime
from ..runtime.storage import Store


@dataclass(frozen=True)
class Candidate:
    name: ModelName
    label: str  # the display name: the trial's in a study, otherwise `name`
    run_id: str
    stored: StoredModel
    lineage: Lineage


@dataclass(frozen=True)
class Tracker:
    """Assigns an MLflow run to each training."""

    runtime: Runtime
    registry: Registry
    parameters: dict[str, Any]  # logged to MLflow for display only
    word_list: str  # the word list's name, which shows whether the scores are open-track
    trial_label: str = ""  # the model's display name in a study

    def get_or_create_candidate(
        self, name: ModelName, key: str, dataset: Dataset, **lineage_fields: Any
    ) -> Candidate:
        """Return the candidate for `key`, which must cover every input that affects the weights.

        A finished training with the same `key` is reused, unless its files are corrupt.
        """
        models_uri, label = f"{self.runtime.store.uri}/models", self.trial_label or name
        qualifier = "adapted, " if Lineage().replace_fields(**lineage_fields).unadapted else ""
        title = f"{label}, {qualifier}{datetime.now():%Y-%m-%d %H:%M:%S}"
        run_id = self.registry.get_or_create_run(name, key, models_uri, self.parameters, title)
        stored = StoredModel(Store(f"{models_uri}/{run_id}/artifacts"))
        if (stored.is_complete or self.registry.is_registered(run_id)) and stored.find_corruption():
            self.registry.discard_training(run_id)
            return self.get_or_create_candidate(name, key, dataset, **lineage_fields)
        self.runtime.record_usage([f"models/{run_id}"])
        lineage = Lineage(
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            cwsflow=get_package_version("cwsflow"),
            mlflow_run=run_id,
            key=key,
            word_list=self.word_list,
            corpora=[
                CorpusRecord(name=corpus.name, role=corpus.role, digest=corpus.digest)
                for corpus in dataset.corpora
            ],
        ).replace_fields(**lineage_fields)
        return Candidate(name, label, run_id, stored, lineage)
