import pytest
import torch

from detector.touch.network.layers import BiLstm, EventTransformer


def test_the_transformer_computes_what_torchs_own_layers_do():
    torch.manual_seed(0)
    across, tokens = EventTransformer(48, 20, 2), torch.randn(3, 20, 48)
    expected = across.layers(tokens + across.positions)
    torch.testing.assert_close(across(tokens), expected)
    torch.testing.assert_close(across.mean(tokens), expected.mean(1))


@pytest.mark.parametrize("layers", [1, 2])
def test_the_unrolled_lstm_computes_what_torchs_own_does(layers):
    torch.manual_seed(0)
    within, steps = BiLstm(3, 16, layers), torch.randn(5, 8, 3)
    torch.testing.assert_close(within.unrolled(steps.permute(1, 2, 0)).T, within(steps))
