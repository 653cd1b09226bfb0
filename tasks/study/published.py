"""Finding the published scores that belong beside the scores of a trial."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from ...conf.study import Trial
from ..release.tabulation import Table, format_percent


class PublishedResult(NamedTuple):
    corpus: str
    scores: dict[Any, float]  # by the keys of SCORE_NAMES


def find_published_result(trial: Trial, test_name: str) -> PublishedResult | None:
    """Return the published scores of the trial's variant on its test corpus `test_name`.

    A corpus from the command line has no name in the study. It is identified by a word of the test
    file's name, as in `msr_test_gold.utf8`, or else of its directory's name, as in `sxu/test.txt`.
    A test set that was held out from the training corpus is not the published one.
    """
    if not trial.paths.test:
        return None
    if trial.corpus in trial.published and trial.paths_parameter:
        return PublishedResult(trial.corpus, trial.published[trial.corpus])
    paths = [path for path in map(PurePath, trial.paths.test) if PurePath(test_name) == path]
    paths = paths or [path for path in map(PurePath, trial.paths.test) if path.name == test_name]
    for name in (part for path in paths for part in (path.name, path.parent.name)):
        words = re.split(r"[\W_]+", name.casefold())
        matches = [corpus for corpus in trial.published if corpus.casefold() in words]
        if len(matches) == 1:
            return PublishedResult(matches[0], trial.published[matches[0]])
    return None


def build_published_table(trials: Sequence[Trial]) -> Table:
    """Tabulate the published F1 of every variant, for a report whose corpora are not identified."""
    published = {trial.variant: trial.published for trial in trials if trial.published}
    corpora = list(dict.fromkeys(corpus for scores in published.values() for corpus in scores))
    rows = [
        [variant, *(format_percent(scores.get(corpus, {}).get("f1")) for corpus in corpora)]
        for variant, scores in published.items()
    ]
    note = "No test file or its directory is named after one of these corpora."
    return Table("Published F1", ["Variant", *corpora], rows, note)
