from torch.backends.cuda import cudnn_sdp_enabled

from cwsflow.model.neural.attention import disable_cudnn_attention


def test_the_last_of_two_overlapping_users_restores_the_flag():
    first, second = disable_cudnn_attention(), disable_cudnn_attention()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert not cudnn_sdp_enabled()
    assert cudnn_sdp_enabled()
