"""The settings of a run. The settings reference is generated from the field descriptions."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, create_model

from ..model.catalog import CATALOG, MODELS
from ..model.files.formats import CorpusFormat
from ..model.lexicon.settings import NgramSettings
from ..model.parsing.settings import ParserTrainingSettings
from ..model.settings import Section
from .names import ModelName


class ReadingSettings(Section):
    encoding: str | None = Field(
        None,
        description="The text encoding of every corpus file. If it is not set, it is detected for "
        "each file.",
    )
    corpus_format: CorpusFormat = Field(
        "auto",
        description="The format of every labelled corpus file. With `auto`, it is detected for "
        "each file.",
    )
    column: str | None = Field(
        None,
        description="The column that contains the text in CSV, TSV, JSON and Parquet files. If it "
        "is not set, raw text is read from `text`, and labelled text from `words`, `tokens`, "
        "`text` or `sentence`.",
    )


class SplitSettings(Section):
    dev_percent: int = Field(
        4,
        ge=0,
        le=40,
        description="The percentage of the training sentences that is held out as the dev set if "
        "no dev corpus is given.",
    )
    test_percent: int = Field(
        4,
        ge=0,
        le=40,
        description="The percentage of the training sentences that is held out as the test set if "
        "no test corpus is given.",
    )
    checkpoint_characters: int = Field(
        30_000,
        gt=0,
        description="The approximate number of dev characters that are scored to select a neural "
        "model's checkpoint: the last one within 0.1 F1 of the best.",
    )
    dev_characters: int = Field(
        200_000,
        gt=0,
        description="The approximate maximum number of dev characters that are scored for each "
        "corpus.",
    )
    test_characters: int = Field(
        1_000_000,
        gt=0,
        description="The approximate maximum number of test characters that are scored for each "
        "corpus.",
    )


class DomainAdaptationSettings(Section):
    strength: float = Field(
        1,
        ge=0,
        le=10,
        description="The multiplier of the decoder's bonus for domain terms found in raw text. 0 "
        "disables the bonus.",
    )
    ngrams: bool = Field(
        False,
        description="Whether the n-grams of raw text become nodes of HGNSeg's graph, as in its "
        "paper. They can lower F1 on the domain of that text.",
    )
    max_drop: float = Field(
        0.05,
        ge=0,
        description="The maximum loss of dev F1, in points, that learning from raw text may "
        "cause. Beyond it, a neural model's bonus for terms is reduced or disabled, and `fast` "
        "does not use its teacher's labels.",
    )


class WorkerSettings(Section):
    count: int = Field(
        1, gt=0, description="The number of Ray Train workers that train each neural model."
    )
    gpu: bool = Field(False, description="Whether each training worker uses one GPU.")
    allow_gpu: bool = Field(
        True,
        description="Whether parsing, scoring and labelling may use GPUs if the cluster has any.",
    )
    cpus: int | None = Field(
        None,
        gt=0,
        description="The number of CPU cores for each training worker. If it is not set, the "
        "cores of the running nodes are divided among the workers, up to 16 each.",
    )
    wait_seconds: int = Field(
        0,
        ge=0,
        description="The number of seconds to wait for an autoscaler to add missing nodes before "
        "the run fails.",
    )


class GateSettings(Section):
    min_f1: float | None = Field(
        None,
        ge=0,
        le=100,
        description="The minimum dev F1, from 0 to 100, that a model needs to be promoted. If it "
        "is not set, there is no minimum.",
    )
    max_drop: float = Field(
        0.5,
        ge=0,
        description="The maximum loss of dev F1 on any one corpus, in points and beyond sampling "
        "noise, relative to the champion or another baseline version. A model that loses more is "
        "not promoted.",
    )
    tie: float = Field(
        0.2,
        ge=0,
        description="The maximum number of points by which dev F1 may be below that of the best "
        "baseline version and still count as a tie. A tie is promoted only for a reason such as "
        "new training text, corrections or dictionary entries.",
    )
    accept_other_standard: bool = Field(
        False,
        description="Whether to accept a training corpus that follows a different segmentation "
        "standard from the other training text.",
    )
    promote: Literal["auto", "manual"] = Field(
        "auto",
        description="How a model that passes the gate is promoted. With `auto`, it becomes the "
        "champion. With `manual`, it gets the alias `challenger` until you promote it.",
    )


def _split_comma_separated(value: object) -> object:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _to_sequence(value: object) -> object:
    return [value] if isinstance(value, str) else value or ()


class NightlySettings(Section):
    cron: str = Field(
        "0 2 * * *", description="The schedule of the nightly run, as a cron expression."
    )
    timezone: str | None = Field(
        None,
        description="The time zone of `nightly.cron`, as an IANA name such as Asia/Shanghai. If it "
        "is not set, the machine's time zone is used.",
    )
    settle_seconds: float = Field(
        10,
        ge=0,
        description="The number of seconds for which an inbox file must be unchanged before it is "
        "read. A file that is still changing is left for the next run.",
    )
    models: Annotated[tuple[ModelName, ...], BeforeValidator(_split_comma_separated)] = Field(
        MODELS,
        min_length=1,
        description="The models that the nightly run trains, as a list or as comma-separated "
        "names such as `fast,clnn`.",
    )
    notify: Annotated[tuple[SecretStr, ...], BeforeValidator(_to_sequence)] = Field(
        (),
        description="The Apprise URLs, such as `dingtalk://TOKEN`, that receive the decision or "
        "the failure of each nightly run. They are secrets, and can be set only in a config file.",
    )
    keep_reports: int | None = Field(
        100,
        ge=1,
        description="The number of most recent HTML reports that are kept in the workspace's "
        "`reports` directory. With `null`, all reports are kept.",
    )
    keep_runs: int | None = Field(
        3,
        ge=1,
        description="The number of most recent runs whose shards are kept when `nightly` or "
        "`retrain` ends. Champions, challengers and interrupted runs keep theirs too. With `null`, "
        "the shards of all runs are kept.",
    )
    keep_versions: int | None = Field(
        None,
        ge=1,
        description="The number of most recent versions of each model that are kept when the "
        "workspace is pruned after a nightly run. The champion, the challenger, the gate's "
        "baselines and rollback targets are always kept. If it is not set, all versions are kept.",
    )


if TYPE_CHECKING:
    _ModelSections = Section
else:
    _ModelSections = create_model(
        "_ModelSections",
        __base__=Section,
        **{name: (spec.settings_class, spec.settings_class()) for name, spec in CATALOG.items()},
    )


class Settings(_ModelSections):
    """All settings. In addition to these fields, each model has a section under its name."""

    project: str | None = Field(
        None,
        pattern=r"^[\w-]{1,64}$",
        description="The prefix of this workspace's registered models, such as `search` for "
        "`search.fast`, so that several workspaces can share an MLflow server. It can be set only "
        "in the workspace's config.yaml.",
    )
    base_model: str | None = Field(
        None,
        min_length=1,
        description="The model from which `fast` starts, so that no labelled corpus is needed: "
        "`jieba`, a bundle directory or a registered model. If it is not set, a run without a "
        "labelled corpus continues from the champion.",
    )
    parser: str = Field(
        "bundled",
        description="The dependency parser for HGNSeg's graph: `bundled`, `none`, `command` "
        "(which runs `parser_command`), or a directory or Hugging Face model in LTP's format.",
    )
    parser_command: tuple[str, ...] = Field(
        (),
        description="The program and arguments to run if `parser` is `command`. The program reads "
        "one sentence per line and writes CoNLL-U. This can be set only in a config file.",
    )
    word_list: str | tuple[str, ...] = Field(
        "jieba,cedict,wordfreq",
        description="The general word lists from which models compute lexicon features, as a list "
        "or separated by commas: `jieba` (MIT), `cedict` and `wordfreq` (both CC BY-SA 4.0), or "
        "the paths of files. `none` uses no list.",
    )
    storage: str | None = Field(
        None,
        description="The directory or s3:// URI in which shards and models are stored. If it is "
        "not set, they are stored in the workspace.",
    )
    seed: int = Field(
        0, ge=0, description="The random seed for initial weights, batch order and dropout."
    )
    warm_start: bool | None = Field(
        None,
        description="Whether training starts from the champions' weights. If it is not set, only "
        "nightly runs do.",
    )
    reading: ReadingSettings = ReadingSettings()
    splits: SplitSettings = SplitSettings()
    ngrams: NgramSettings = NgramSettings()
    adapt: DomainAdaptationSettings = DomainAdaptationSettings()
    workers: WorkerSettings = WorkerSettings()
    gate: GateSettings = GateSettings()
    nightly: NightlySettings = NightlySettings()
    train_parser: ParserTrainingSettings = ParserTrainingSettings()

    @property
    def is_cold_start(self) -> bool:
        """Whether `warm_start` is explicitly false, so that nothing of a champion is reused."""
        return self.warm_start is False

    def get_model_settings(self, name: str) -> Any:
        return getattr(self, name)
