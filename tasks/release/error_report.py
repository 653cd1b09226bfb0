"""The tables of an error analysis, for the report and for `cwsflow evaluate --errors`."""

from collections.abc import Iterable

from ...model.scoring.error_analysis import ErrorAnalysis, ErrorKind, WordGroup
from .tabulation import Table

_MAX_TAG_COUNT = 10
_KIND_DESCRIPTIONS = {
    ErrorKind.JOINED: "The model has one word where the labels have several.",
    ErrorKind.SPLIT: "The model has several words where the labels have one.",
    ErrorKind.CROSSING: "Both have several words, with different boundaries.",
}


def build_error_tables(
    analysis: ErrorAnalysis, max_listed_count: int, scope: str = ""
) -> list[Table]:
    """List `max_listed_count` errors of each kind. `scope` is a sentence that names the text."""
    if not (error_count := analysis.error_count):
        return [Table("Errors", [], [], f"{scope} There are no errors.".strip())]
    kind_rows = [
        [
            kind.value,
            f"{summary.change_count:,}",
            f"{summary.change_count / error_count:.1%}",
            _KIND_DESCRIPTIONS[kind],
        ]
        for kind, summary in analysis.summaries.items()
    ]
    example_rows = [
        [kind.value, f"{count:,}", *segmentations]
        for kind, summary in analysis.summaries.items()
        for count, *segmentations in summary.get_most_common(max_listed_count)
    ]
    oov_rows = (
        ("not in the training text (OOV)" if group.value else "in the training text", group)
        for group in analysis.group_by_oov()
    )
    length_rows = (
        (f"{group.value} character{'s' * (group.value != '1')}", group)
        for group in analysis.group_by_length()
    )
    return [
        Table("Errors by kind", ["Kind", "Errors", "Of all errors", "Meaning"], kind_rows, scope),
        Table(
            "Most frequent errors",
            ["Kind", "Times", "Labelled as", "The model's words", "Example of the model's words"],
            example_rows,
        ),
        _build_group_table(
            "Missed words by vocabulary and length",
            "Words",
            [*oov_rows, *length_rows],
            "A labelled word is missed if the model does not output it as one word.",
        ),
    ]


def build_tag_error_table(analysis: ErrorAnalysis) -> Table:
    groups = analysis.group_by_tag()
    missed_groups = [group for group in groups if group.missed_count]
    note = f"The text has {sum(group.word_count for group in groups):,} words with a tag."
    if omitted_count := len(missed_groups[_MAX_TAG_COUNT:]):
        note += f" {omitted_count:,} tag(s) with fewer missed words are not listed."
    rows = ((group.value, group) for group in missed_groups[:_MAX_TAG_COUNT])
    return _build_group_table("Missed words by part of speech", "Tag", rows, note)


def _build_group_table(
    title: str, label_column: str, groups: Iterable[tuple[str, WordGroup]], note: str
) -> Table:
    columns = [label_column, "Labelled words", "Missed words", "Miss rate"]
    rows = [
        [
            *(label, f"{group.word_count:,}", f"{group.missed_count:,}"),
            f"{group.missed_percent:.1f}%",
            *(f"{count:,}" for count in group.missed_counts.values()),
        ]
        for label, group in groups
    ]
    return Table(title, [*columns, *(kind.capitalize() for kind in ErrorKind)], rows, note)
