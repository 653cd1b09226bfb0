import pytest
from fixed_models import ConstantModel
from segmenter_support import load_cached

from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.packing import encode


def test_margins_are_lower_on_unknown_text(bundles):
    predict_boundaries = load_cached(bundles["fast"]).model.compiled.predict_boundaries
    _, known_margins = predict_boundaries(encode("今天我们在学校"))
    _, unknown_margins = predict_boundaries(encode("魑魅魍魉饕餮貔"))
    assert known_margins[1:].min() > unknown_margins[1:].min()


def test_exception_of_a_python_model_reaches_the_caller():
    class FailingModel(ConstantModel):
        def predict_word_starts(self, codes):
            raise TypeError("raised by the model")

    segmenter = Segmenter(FailingModel(True))
    for method, argument in ((segmenter.cut, "好"), (segmenter.cut_batch, ["好"])):
        with pytest.raises(TypeError, match="raised by the model"):
            method(argument)
