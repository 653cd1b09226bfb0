"""Format detection, parsing and validation of labelled corpora."""

import gzip
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cwsflow.model.errors import FileError
from cwsflow.model.files.labeled_corpus import read_labeled_corpus, read_tagged_corpus

CASES_DIRECTORY = Path(__file__).parents[2] / "cases" / "corpora"
SENTENCES = [
    line.split() for line in (CASES_DIRECTORY / "expected.txt").read_text("utf-8").splitlines()
]


def format_lines(format_line):
    return "".join(format_line(words) + "\n" for words in SENTENCES)


def format_words(pattern, separator=" "):
    return format_lines(lambda words: separator.join(map(pattern.format, words)))


def to_position_tags(words):
    return "".join("S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E" for word in words)


def format_characters(pattern, separator):
    return format_lines(
        lambda words: separator.join(
            map(pattern.format, "".join(words), to_position_tags(words), strict=True)
        )
    )


def to_jsonl(create_record):
    return format_lines(lambda words: json.dumps(create_record(words)))


PLAIN_TEXT = format_words("{}")
VALID_FILES = {
    "underscores.txt": format_characters("{}_{}", " "),
    "joint tags.txt": format_characters("{}/{}-NN", " "),
    "columns.tsv": format_characters("{}\t{}\tNN\tO\n", ""),
    "six tags.txt": format_characters("{} {}\n", "").replace("M", "B2"),
    "unspaced.tsv": format_lines(lambda words: f"{''.join(words)}\t{to_position_tags(words)}"),
    "tagged.csv": "text,label\n"
    + format_lines(lambda words: f"{''.join(words)},{to_position_tags(words)}"),
    "characters.jsonl": to_jsonl(
        lambda words: {"tokens": list("".join(words)), "tags": list(to_position_tags(words))}
    ),
    "both.jsonl": to_jsonl(lambda words: {"text": "".join(words), "words": words, "label": "s"}),
    "lists.jsonl": to_jsonl(list),
    "misnamed.txt": to_jsonl(lambda words: {"text": " ".join(words)}),
    "array.json": json.dumps([{"tokens": words} for words in SENTENCES], indent=2),
    "pos.csv": "sep=;\nText;id\n" + format_words("{}/n").replace("\n", ";1\n"),
    "header.tsv": "id\tsentence\n" + format_lines(lambda words: "1\t" + " ".join(words)),
    "tabs.tsv": format_words("{}", "\t"),
    "nested.txt": PLAIN_TEXT.replace("东湖 大学 附属 医院", "[[东湖 大学]nt 附属 医院]nt"),
    "inline.sgm": "<DOCID>X1</DOCID>\n"
    + format_lines(lambda words: f'<seg id="1">{" ".join(words)}</seg>'),
    "tagged.pos": format_words("{}_NN").replace("\n", "\n</S>\n<S ID=2>\n"),
    "wrapped.fid": format_lines(
        lambda words: (
            "<S ID=1>\n( (IP (NP (-NONE- *pro*))\n"
            + "\n".join(f"  (NP (NN {word}))" for word in words)
            + "))\n</S>"
        )
    ),
}
INVALID_FILES = {
    "bars.txt": (format_words("{}|n"), "format is not known"),
    "brackets.txt": (format_words("{}[n]"), "format is not known"),
    "wide slashes.txt": (format_words("{}／n"), "format is not known"),
    "tags between.txt": (format_words("{} NN"), "format is not known"),
    "hyphens.txt": (format_words("{}-NN"), "format is not known"),
    "separators.txt": (format_words("{}", " / "), "format is not known"),
    "python.txt": (format_lines(str), "format is not known"),
    "conll.txt": (format_words("7 {} _ NN 0\n", ""), "format is not known"),
    "entities.txt": (format_characters("{}/O", " "), "one character"),
    "characters.txt": (format_characters("{}", " "), "one character"),
    "classes.jsonl": (
        to_jsonl(lambda words: {"tokens": list("".join(words)), "tags": [0]}),
        "one character",
    ),
    "ids.txt": (format_lines(lambda words: "17\t" + " ".join(words)), "have columns"),
    "spaced ids.txt": (
        "".join(f"s{7 * row} {line}" for row, line in enumerate(PLAIN_TEXT.splitlines(True))),
        "start with an id such as 's0'",
    ),
    "spaced labels.txt": (PLAIN_TEXT.replace("\n", " 1\n"), "end with an id or a label"),
    "topics.tsv": (format_lines(lambda words: "生活\t" + " ".join(words)), "have columns"),
    "words.xml": (format_words('<w pos="n">{}</w>'), "markup"),
    "raw.jsonl": (to_jsonl(lambda words: {"text": "".join(words)}), "raw text"),
    "objects.jsonl": (to_jsonl(lambda words: {"words": [{"w": 1}]}), "neither text nor a list"),
    "other.csv": ("id,content\n1,我们 去\n", "no column 'words'.*'content'"),
    "open.fid": ("( (IP (NN 我们) (VV 去))\n", "unclosed bracket"),
    "short.tsv": ("我 们 去\tB E\n", "3 characters and 2 tags"),
}


def read_sentences(path, **options):
    return [words for _, words in read_labeled_corpus(path, **options)]


TRADITIONAL_SENTENCES = [
    ["中央", "人民", "電台", "今天", "播出", "1/2", "的", "節目", "。"],
    ["他", "把", "a_b", "寫", "在", "[", "黑板", "]", "上", "。"],
]
TRADITIONAL_TEXT = "".join(" ".join(words) + "\n" for words in TRADITIONAL_SENTENCES)


def to_tagged_text(separator):
    return "".join(
        " ".join(f"{word}{separator}NN" for word in words) + "\n" for words in TRADITIONAL_SENTENCES
    )


def to_conllu():
    header = "# text = x\n1-2\tx" + "\t_" * 8 + "\n"
    sentences = [
        [f"{word_id}\t{word}\t_\tX\t_\t_\t0\troot\t_\t_" for word_id, word in enumerate(words, 1)]
        for words in TRADITIONAL_SENTENCES
    ]
    return "".join(header + "\n".join(rows) + "\n\n" for rows in sentences)


def to_bmes_rows():
    return "\n".join(
        "".join(map("{}\t{}\n".format, "".join(words), to_position_tags(words), strict=True))
        for words in TRADITIONAL_SENTENCES
    )


FILE_VARIANTS = {
    **{
        name: TRADITIONAL_TEXT.encode(name)
        for name in ("utf-8", "utf-8-sig", "utf-16", "gbk", "big5")
    },
    "utf-16 without a BOM": TRADITIONAL_TEXT.encode("utf-16-le"),
    "crlf": TRADITIONAL_TEXT.replace("\n", "\r\n").encode(),
    "tabs": TRADITIONAL_TEXT.replace(" ", "\t").encode(),
    "ideographic spaces": TRADITIONAL_TEXT.replace(" ", "\u3000  ").encode(),
    "blank lines": ("\n \n" + TRADITIONAL_TEXT.replace("\n", "\n\n")).encode(),
    "no last newline": TRADITIONAL_TEXT.rstrip().encode(),
    "concatenated files": b"".join(
        line.encode("utf-8-sig") for line in TRADITIONAL_TEXT.splitlines(True)
    ),
    "slash": to_tagged_text("/").encode(),
    "underscore": to_tagged_text("_").encode(),
    "people's daily": (
        "19980101-01-001-002/m  [" + to_tagged_text("/").replace("電台/NN", "電台/n]nt")
    ).encode(),
    "cr": TRADITIONAL_TEXT.replace("\n", "\r").encode(),
    "penn tags": to_tagged_text("/")
    .replace("。/NN", "。/.")
    .replace("的/NN", "的{de5}/u")
    .encode(),
    "untagged compounds": ("[" + TRADITIONAL_TEXT.replace("電台", "電台]nt")).encode(),
    "conllu": to_conllu().encode(),
    "bmes": to_bmes_rows().encode(),
}


@pytest.mark.parametrize("path", sorted(CASES_DIRECTORY.iterdir()), ids=lambda path: path.name)
def test_sample_corpora_give_the_expected_words(path):
    assert read_sentences(path) == SENTENCES


@pytest.mark.parametrize("name", VALID_FILES)
def test_a_supported_format_is_detected(tmp_path, name):
    (tmp_path / name).write_bytes(VALID_FILES[name].replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_sentences(tmp_path / name) == SENTENCES


@pytest.mark.parametrize("name", INVALID_FILES)
def test_an_unsupported_format_is_rejected_with_its_reason(tmp_path, name):
    content, reason = INVALID_FILES[name]
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(FileError, match=f"{name}, line 1: .*{reason}"):
        read_sentences(tmp_path / name)


def test_column_selects_the_text_of_a_table(tmp_path):
    pq.write_table(pa.table({"切分": SENTENCES, "text": ["x"] * 4}), tmp_path / "a.parquet")
    assert read_sentences(tmp_path / "a.parquet", column="切分") == SENTENCES
    (tmp_path / "a.tsv").write_text(INVALID_FILES["ids.txt"][0], "utf-8")
    assert read_sentences(tmp_path / "a.tsv", column="2") == SENTENCES
    for path in (tmp_path / "a.parquet", tmp_path / "a.tsv", CASES_DIRECTORY / "table.csv"):
        with pytest.raises(FileError, match="no column 'other'"):
            read_sentences(path, column="other")


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_encodings_line_endings_and_formats_give_the_same_words(tmp_path, variant):
    (tmp_path / "c.txt").write_bytes(FILE_VARIANTS[variant])
    (tmp_path / "c.txt.gz").write_bytes(gzip.compress(FILE_VARIANTS[variant]))
    assert (
        read_sentences(tmp_path / "c.txt")
        == read_sentences(tmp_path / "c.txt.gz")
        == TRADITIONAL_SENTENCES
    )


@pytest.mark.parametrize(
    ("content", "line", "reason"),
    [
        (TRADITIONAL_TEXT.replace(" ", "").encode(), 1, "raw text"),
        ((TRADITIONAL_TEXT * 300 + "今天天气很好，我们出去走走。\n").encode(), 601, "raw text"),
        ((TRADITIONAL_TEXT * 300 + "我们今天一起去北京。\n").encode(), 601, "raw text"),
        ("我/ 来到/ 北京\n".encode(), 1, "slashes"),
        ((TRADITIONAL_TEXT * 300 + to_tagged_text("/")).encode(), 601, "have tags"),
        ((to_tagged_text("/") * 30 + "漏了 标记/n\n").encode(), 61, "has no tag"),
        ((to_tagged_text("/") + TRADITIONAL_TEXT).encode(), 1, "--corpus-format"),
        ("武汉 3 ns\n大桥 4 n\n长江 5 ns\n市长 2 n\n".encode(), 1, "one word per line"),
        ("武 B\n汉 E\n市 E\n".encode(), 3, "has not begun"),
        ((to_conllu() + "1\t少\t_\n").encode(), 26, "10 columns"),
        (TRADITIONAL_TEXT.encode() * 4000 + b"\xff\n", 8001, "--encoding"),
        (TRADITIONAL_TEXT.encode() * 4000 + b"\0\n", 8001, "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_corpus_is_rejected_with_its_file_and_line(tmp_path, content, line, reason):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(FileError, match=rf"bad\.txt, line {line}: .*{reason}"):
        read_sentences(tmp_path / "bad.txt")


def test_an_explicit_format_overrides_detection(tmp_path):
    (tmp_path / "c").write_text("卡拉/OK 好\n", "utf-8")
    assert read_sentences(tmp_path / "c", corpus_format="plain") == [["卡拉/OK", "好"]]


@pytest.mark.parametrize("name", ["raw.jsonl", "bars.txt", "ids.txt", "characters.txt"])
def test_an_explicit_format_is_validated(tmp_path, name):
    content, reason = INVALID_FILES[name]
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(FileError, match=reason):
        read_sentences(tmp_path / name, corpus_format="plain")


def get_tags(words):
    return [("PU" if word == "。" else f"N{'NRT'[len(word) - 1]}") for word in words]


def format_tagged_words(pattern, separator=" "):
    return format_lines(
        lambda words: separator.join(
            map(pattern.format, words, get_tags(words), range(1, 99), strict=False)
        )
    )


def format_tagged_characters(pattern, separator):
    def format_line(words):
        tags = [tag for word, tag in zip(words, get_tags(words), strict=True) for _ in word]
        return separator.join(
            map(pattern.format, "".join(words), to_position_tags(words), tags, strict=True)
        )

    return format_lines(format_line)


TAGGED_FILES = {
    "slash.txt": format_tagged_words("{}/{}"),
    "nested.txt": format_tagged_words("{}/{}").replace("东湖/NR 大学/NR", "[东湖/NR 大学/NR]nt"),
    "underscore.txt": format_tagged_words("{}_{}"),
    "xpos.conllu": format_tagged_words("{2}\t{0}\t_\tX\t{1}\t_\t0\troot\t_\t_\n", ""),
    "upos.conllu": format_tagged_words("{2}\t{0}\t_\t{1}\t_\t_\t0\troot\t_\t_\n", ""),
    "word rows.tsv": format_tagged_words("{}\t{}\tO\n", ""),
    "word rows.txt": format_tagged_words("{} {}\n", ""),
    "column.txt": format_lines(lambda words: f"{' '.join(words)}\t{' '.join(get_tags(words))}"),
    "characters.txt": format_tagged_characters("{}/{}-{}", " "),
    "character rows.txt": format_tagged_characters("{} {}_{}\n", ""),
    "character columns.txt": format_tagged_characters("{}\t{}\t{}\n", ""),
    "trees.fid": format_tagged_words("({1} {0})").replace("\n", ")\n(IP ").join(["(IP ", ")"]),
    "lists.jsonl": to_jsonl(lambda words: {"words": words, "pos": get_tags(words)}),
    "array.json": json.dumps([{"tokens": words, "tags": get_tags(words)} for words in SENTENCES]),
    "table.csv": "text,tags\n"
    + format_lines(lambda words: f"{' '.join(words)},{' '.join(get_tags(words))}"),
}


@pytest.mark.parametrize("name", TAGGED_FILES)
def test_part_of_speech_tags_are_returned(tmp_path, name):
    (tmp_path / name).write_text(TAGGED_FILES[name], "utf-8")
    actual = [(words, tags) for _, words, tags in read_tagged_corpus(tmp_path / name)]
    assert actual == [(words, get_tags(words)) for words in SENTENCES]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN_TEXT,
        format_characters("{}/{}", " "),
        format_characters("{} {} O\n", ""),
        format_tagged_words("{2}\t{0}" + "\t_" * 8 + "\n", ""),
        to_jsonl(lambda words: {"words": words, "tags": ["B-LOC", *"O" * (len(words) - 1)]}),
        to_jsonl(lambda words: {"words": words, "tags": ["news"]}),
    ],
    ids=range(6),
)
def test_a_corpus_without_parts_of_speech_has_no_tags(tmp_path, content):
    (path := tmp_path / "a.txt").write_text(content, "utf-8")
    assert [sentence[1:] for sentence in read_tagged_corpus(path)] == [(w, None) for w in SENTENCES]
