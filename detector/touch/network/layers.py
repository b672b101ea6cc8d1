"""The two levels of the hierarchical encoder."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention


class BiLstm(nn.Module):
    """Reads sequences [batch, steps, inputs] to [batch, 2 * hidden]."""

    def __init__(self, inputs: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, layers, bidirectional=True, batch_first=True)

    def forward(self, steps: Tensor) -> Tensor:
        _, (last, _) = self.lstm(steps)
        return torch.cat([last[-2], last[-1]], dim=1)


class EventTransformer(nn.Module):
    """Four attention heads over tokens [batch, events, width]."""

    def __init__(self, width: int, events: int, layers: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.1 * torch.randn(events, width))
        layer = nn.TransformerEncoderLayer(
            width, 4, 2 * width, dropout=0.0, batch_first=True, norm_first=True
        )
        self.layers = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.positions[: tokens.shape[1]]
        for layer in self.layers.layers:
            tokens = _mix(layer, tokens)
        return tokens


def _mix(layer: Any, tokens: Tensor) -> Tensor:
    """What the layer computes. Its own way is slower on heads as narrow as these."""
    attention = layer.self_attn
    parts = linear(layer.norm1(tokens), attention.in_proj_weight, attention.in_proj_bias)
    heads = torch.unflatten(parts, 2, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)
    queries, keys, values = heads.unbind()
    mixed = scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
    tokens = attention.out_proj(mixed).add_(tokens)
    return layer.linear2(layer.linear1(layer.norm2(tokens)).relu_()).add_(tokens)  # type: ignore[no-any-return]
