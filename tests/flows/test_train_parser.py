"""The `train_parser` flow, through the command line."""

from support import (
    make_corpus,
    run_cli,
    write_corpus,
)

from cwsflow.model.parsing.source import locate_parser


def test_a_trained_parser_reproduces_its_treebank(tmp_path):
    for split, seed in (("train", 0), ("dev", 1)):
        rows = [
            f"{word_id}\t{word}\t_\t_\t_\t_\t{0 if word_id == 5 else 5}\tdep\t_\t_"
            + "\n" * (word_id == 8)
            for words in make_corpus(300, seed)
            for word_id, word in enumerate(words, 1)
        ]
        (tmp_path / split).write_text("\n".join(rows), "utf-8")
    write_corpus(tmp_path / "raw", make_corpus(200, 2), separator="")
    file_arguments = ["--train", "train", "--dev", "dev", "--raw", "raw", "-o", "parser"]
    result = run_cli("train-parser", *file_arguments, "--preset", "smoke", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    (parse,) = locate_parser(str(tmp_path / "parser")).open().parse(["今天他去学校看了茶。"])
    assert parse.heads == [4, 4, 4, 4, -1, 4, 4, 4]
