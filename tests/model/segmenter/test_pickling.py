import multiprocessing
import os
import pickle
import subprocess
import sys
from copy import copy
from multiprocessing import util
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

from segmenter_support import load_cached

import cwsflow


def test_pool_receives_the_model_once_and_the_current_dictionary(bundles):
    segmenter = copy(load_cached(bundles["fast"]))
    segmenter.version, original_words = "fast:3", segmenter.cut("长江研究")
    assert len(ForkingPickler.dumps(segmenter.cut)) < 500 < len(pickle.dumps(segmenter)) / 100
    with multiprocessing.get_context("spawn").Pool(1) as pool:

        def run_in_worker(function, argument):
            return pool.apply_async(function, [argument]).get(timeout=120)

        run_in_worker(segmenter.add_words, "长江研究")  # This changes only that task's copy.
        assert run_in_worker(segmenter.cut, "长江研究") == original_words != ["长江研究"]
        segmenter.add_words("长江研究")
        returned = run_in_worker(copy, segmenter)
    assert (returned.version, returned.cut("长江研究")) == ("fast:3", ["长江研究"])


def get_record_file_size():
    return sum(path.stat().st_size for path in Path(util.get_temp_dir()).iterdir())


def test_new_words_and_copies_do_not_write_the_model_again(bundles):
    segmenter = cwsflow.load(bundles["fast"])
    pickles, expected = [ForkingPickler.dumps(segmenter)], [[]]
    initial_size = get_record_file_size()
    for index in range(30):
        for current in (segmenter, copy(segmenter), cwsflow.load(bundles["fast"]))[: 3 - index % 3]:
            current.add_words(f"甲乙{len(pickles)}")
            pickles.append(ForkingPickler.dumps(current))
            expected.append(current.entries)
    assert get_record_file_size() - initial_size < 20_000 < len(pickle.dumps(segmenter)) / 10
    # A task may be loaded long after its segmenter has changed, and in any order.
    for order in (slice(None, None, -7), slice(None)):
        assert [pickle.loads(data).entries for data in pickles[order]] == expected[order]


EXIT_SCRIPT = """
import multiprocessing, os, sys
import cwsflow
segmenter = cwsflow.load(sys.argv[1])
pool = multiprocessing.get_context("fork").Pool(1)
for word in ("长江研究", "研究长江"):
    segmenter.add_words(word)
    assert pool.apply(segmenter.cut, [word]) == [word]
assert os.listdir(os.environ["TMPDIR"])
sys.exit(3)
"""


def test_no_file_is_left_after_an_exit_with_an_open_pool(bundles, tmp_path):
    command = [sys.executable, "-c", EXIT_SCRIPT, bundles["fast"]]
    result = subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)}, timeout=300)
    assert (result.returncode, list(tmp_path.iterdir())) == (3, [])
