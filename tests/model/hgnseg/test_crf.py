import re
from itertools import product

import numpy as np
import torch
import torchcrf
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.hgnseg.crf import CRF, decode_tags
from cwsflow.model.neural.tags import B, E, M, S, convert_starts_to_tags, convert_tags_to_starts
from cwsflow.model.text.packing import lengths_to_offsets

SEEDS = st.integers(0, 10_000)


def create_reference_crf(crf):
    """Return a pytorch-crf `CRF` that shares the parameters of `crf`."""
    reference_crf = torchcrf.CRF(4, batch_first=True)
    reference_crf.load_state_dict(crf.state_dict(keep_vars=True), assign=True)
    return reference_crf


def decode_scores(crf, scores, lengths, bonuses):
    transitions = crf.get_transitions().detach().numpy()
    return decode_tags(scores.detach().numpy(), lengths_to_offsets(lengths), transitions, bonuses)


def create_random_inputs(seed, lengths):
    torch.manual_seed(seed)
    crf = CRF()
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter, std=2)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return crf, (3 * torch.randn(*mask.shape, 4)).requires_grad_(), mask


@given(SEEDS, st.lists(st.integers(1, 19), min_size=1, max_size=4))
def test_loss_and_gradients_equal_pytorch_crf(seed, lengths):
    crf, scores, mask = create_random_inputs(seed, lengths)
    tags, inputs = torch.randint(4, mask.shape), [scores, *crf.parameters()]
    actual = crf.compute_loss(scores, tags, mask)
    expected = -create_reference_crf(crf)(scores, tags, mask)
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=1e-4)
    gradients = [
        torch.autograd.grad(loss, inputs, materialize_grads=True) for loss in (actual, expected)
    ]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@given(SEEDS, st.integers(1, 6), st.booleans())
def test_decoding_finds_the_best_valid_sequence_including_bonuses(seed, length, has_bonuses):
    crf, scores, _ = create_random_inputs(seed, [length])
    valid_paths = [
        path
        for path in product(range(4), repeat=length)
        if re.fullmatch("(BM*E|S)+", "".join("BMES"[tag] for tag in path))
    ]
    likelihoods = create_reference_crf(crf)(
        scores.expand(len(valid_paths), -1, -1), torch.tensor(valid_paths), reduction="none"
    )
    bonuses = np.tril(np.random.default_rng(seed).normal(0, 8, (length, length + 1)).clip(0), 1)
    bonuses[:, :2] = 0
    bonuses = bonuses.astype(np.float32) * has_bonuses
    for row, path in enumerate(valid_paths):
        for word in re.finditer("BM*E", "".join("BMES"[tag] for tag in path)):
            likelihoods[row] += float(bonuses[word.end() - 1, len(word[0])])
    actual = decode_scores(crf, scores[0], [length], bonuses)
    assert tuple(actual) == valid_paths[likelihoods.argmax()]
    assert np.array_equal(convert_starts_to_tags(convert_tags_to_starts(actual)), actual)


@given(SEEDS, st.lists(st.integers(1, 30), min_size=1, max_size=4))
def test_decoding_equals_pytorch_crf_with_invalid_transitions_masked(seed, lengths):
    crf, scores, mask = create_random_inputs(seed, lengths)
    no_bonuses = np.zeros((sum(lengths), 1), np.float32)
    actual = decode_scores(crf, scores[mask], lengths, no_bonuses)
    with torch.no_grad():
        for previous_tag, next_tag in [*product((B, M), (B, S)), *product((E, S), (M, E))]:
            crf.transitions[previous_tag, next_tag] = -1e4
        crf.start_transitions[[M, E]] = crf.end_transitions[[B, M]] = -1e4
    assert actual.tolist() == [
        tag for path in create_reference_crf(crf).decode(scores, mask) for tag in path
    ]
