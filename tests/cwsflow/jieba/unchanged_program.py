"""A program for the real jieba. It prints its own results, and those of two kinds of worker."""

import json
import multiprocessing

import jieba.posseg as pseg
from jieba import analyse

TEXT = "今天我们去北京研究历史。"


def process_text(text):
    import jieba

    tags = [flag for _, flag in pseg.cut(text)]
    return [jieba.__name__, jieba.lcut(text), tags, analyse.extract_tags(text)]


def main():
    import jieba

    jieba.add_word("北京研究", tag="nt")
    results = [process_text(TEXT)]
    for start_method in ("forkserver", "spawn"):
        with multiprocessing.get_context(start_method).Pool(1) as pool:
            results.append(pool.apply_async(process_text, (TEXT,)).get(timeout=120))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
