"""The two levels of the hierarchical encoder."""

from collections.abc import Callable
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

    def unrolled(self, steps: Tensor) -> Tensor:
        """The same with the batch last: [steps, inputs, batch] to [2 * hidden, batch].

        With cells this narrow, only the batch is long enough for vector instructions.
        """
        sequence = list(steps.unbind())
        ones = torch.ones_like(sequence[0][:1])
        for layer in range(self.lstm.num_layers):
            ahead = self._run(f"l{layer}", sequence, ones)
            back = self._run(f"l{layer}_reverse", sequence[::-1], ones)
            sequence = [torch.cat(pair) for pair in zip(ahead, back[::-1], strict=True)]
        return torch.cat([ahead[-1], back[-1]])

    def _run(self, name: str, sequence: list[Tensor], ones: Tensor) -> list[Tensor]:
        """The states of one direction of one layer. The biases are the weights of `ones`."""
        inward, recurrent, *biases = (
            getattr(self.lstm, f"{part}_{name}")
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        first = torch.cat([inward, (biases[0] + biases[1])[:, None]], 1)
        size = self.lstm.hidden_size
        later = torch.split(torch.cat([first, recurrent], 1), size)
        seen = torch.cat([sequence[0], ones])
        enter, _, new, leave = (gate @ seen for gate in torch.split(first, size))
        cell = enter.sigmoid() * new.tanh()
        states = [leave.sigmoid() * cell.tanh()]
        for step in sequence[1:]:
            seen = torch.cat([step, ones, states[-1]])
            enter, keep, new, leave = (gate @ seen for gate in later)
            cell = keep.sigmoid() * cell + enter.sigmoid() * new.tanh()
            states.append(leave.sigmoid() * cell.tanh())
        return states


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
        rows, hidden, last = self._until_last(tokens)
        return (rows + last(hidden)).view_as(tokens)

    def mean(self, tokens: Tensor) -> Tensor:
        """The mean of its output over events. That comes before the last map, which is linear."""
        *parts, last = self._until_last(tokens)
        rows, hidden = (each.view(-1, tokens.shape[1], each.shape[1]).mean(1) for each in parts)
        return rows + last(hidden)

    def _until_last(self, tokens: Tensor) -> tuple[Tensor, Tensor, Callable[[Tensor], Tensor]]:
        events, width = tokens.shape[1:]
        rows = (tokens + self.positions[:events]).reshape(-1, width)
        *earlier, last = self.layers.layers
        for layer in earlier:
            rows, hidden = _mix(layer, rows, events)
            rows = rows + layer.linear2(hidden)
        return *_mix(last, rows, events), last.linear2


def _mix(layer: Any, rows: Tensor, events: int) -> tuple[Tensor, Tensor]:
    """What the layer computes of [batch * events, width], up to its last map.

    Its own way is slower on heads as narrow as these.
    """
    attention, normed = layer.self_attn, layer.norm1(rows)
    shape, width = (-1, events, attention.num_heads, attention.head_dim), attention.embed_dim
    maps = (torch.split(each, width) for each in (attention.in_proj_weight, attention.in_proj_bias))
    queries, keys, values = (
        linear(normed, *pair).view(shape).transpose(1, 2) for pair in zip(*maps, strict=True)
    )
    mixed = scaled_dot_product_attention(queries, keys, values).transpose(1, 2).reshape(-1, width)
    rows = attention.out_proj(mixed) + rows
    return rows, layer.linear1(layer.norm2(rows)).relu()
