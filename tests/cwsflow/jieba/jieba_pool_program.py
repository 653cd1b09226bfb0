"""A program that configures `cwsflow.jieba` at run time, and prints what its workers segment."""

import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import cwsflow.jieba as jieba

TEXT = "今天我们去北京研究历史。"
# Workers repeat this call at import, and the parent's later `del_word` must override it.
jieba.add_word("历史")


def segment_text(text):
    return [jieba.lcut(text), jieba.Tokenizer().lcut(text)]


def run_in_executor(function, argument):
    with ProcessPoolExecutor(1) as executor:
        return executor.submit(function, argument).result()


def segment_in_child_process(text):
    return run_in_executor(segment_text, text)


def main(start_method, model):
    multiprocessing.set_start_method(start_method)
    results = {}
    # The fork server starts here, before the calls whose effects the later workers need.
    results["default"] = run_in_executor(segment_text, TEXT)
    jieba.add_word("北京研究")
    jieba.del_word("历史")
    jieba.initialize()
    os.environ["CWSFLOW_MODEL"] = model  # must not replace the model that is already loaded
    results["added_words"] = run_in_executor(segment_text, TEXT)[0]

    jieba.use(model, dictionary=(word for word in ["我们"]))
    results["parent"] = segment_text(TEXT)
    with multiprocessing.Pool(1) as pool:
        results["pool"] = pool.apply(segment_text, (TEXT,))
        results["bound_method"] = pool.apply(jieba.lcut, (TEXT,))
    results["nested_executor"] = run_in_executor(segment_in_child_process, TEXT)
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
