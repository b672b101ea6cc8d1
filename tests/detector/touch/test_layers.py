import torch

from detector.touch.network.layers import EventTransformer


def test_the_transformer_computes_what_torchs_own_layers_do():
    torch.manual_seed(0)
    across, tokens = EventTransformer(48, 20, 2), torch.randn(3, 20, 48)
    torch.testing.assert_close(across(tokens), across.layers(tokens + across.positions))
