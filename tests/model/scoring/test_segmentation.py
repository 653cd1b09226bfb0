import pickle

from cwsflow.model.scoring.segmentation import Segmentation


def test_a_segmentation_keeps_its_words_when_it_is_sent_to_another_process():
    copy = pickle.loads(pickle.dumps(Segmentation(["[", "北京", "市", "好"], range(1, 3))))
    assert (copy, copy.words[0], copy.marked) == ("[ [北京 市] 好", "[", range(1, 3))
