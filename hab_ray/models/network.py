"""The attention CNN-LSTM's layers, its loss, and what its outputs mean."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn
from torch.nn import functional

from hab_ray.config import HORIZONS, QUANTILE_LEVELS
from hab_ray.models.base import levels_above_zero

HEAD_WIDTH = 64
ZERO_LOSS_WEIGHT = 0.3
# The guide's errors have this deviation in the network's unit, and it starts out as wide.
DEVIATION = 0.6
_RISES = DEVIATION * np.diff(ndtri(QUANTILE_LEVELS), prepend=0)


@dataclass(frozen=True)
class Shape:
    channels: int
    hidden_size: int
    num_layers: int
    # None in the paper's recipe, whose network sees only the window and gives one value.
    columns: int | None


class Network(nn.Module):
    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        size = shape.hidden_size
        self.shape = shape
        self.convolution = nn.Conv1d(shape.channels, size, kernel_size=2)
        self.lstm = nn.LSTM(size, size, shape.num_layers, batch_first=True)
        self.keys, self.query = nn.Linear(size, size), nn.Linear(size, size, bias=False)
        self.energy = nn.Linear(size, 1, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.head: nn.Module = nn.Linear(2 * size, len(HORIZONS))
        if shape.columns is not None:
            last = nn.Linear(HEAD_WIDTH, len(HORIZONS) * (len(QUANTILE_LEVELS) + 1))
            # Small at first, so that training starts from the guide.
            last.weight.data *= 0.1
            self.head = nn.Sequential(
                nn.Linear(2 * size + shape.columns, HEAD_WIDTH),
                nn.SiLU(),
                nn.Dropout(dropout),
                nn.Linear(HEAD_WIDTH, HEAD_WIDTH),
                nn.SiLU(),
                last,
            )

    def attend(self, window: Tensor) -> tuple[Tensor, Tensor]:
        """The window's summary, and Bahdanau's weights over its weeks, oldest first."""
        # Padded on the past side, so that each step belongs to one week.
        padded = functional.pad(window.transpose(1, 2), (1, 0))
        states, _ = self.lstm(self.convolution(padded).relu().transpose(1, 2))
        last = states[:, -1]
        weights = self.energy((self.keys(states) + self.query(last)[:, None]).tanh()).softmax(1)
        return torch.cat([(weights * states).sum(1), last], dim=1), weights[..., 0]

    def forward(self, window: Tensor, table: Tensor, start: Tensor) -> Tensor:
        """Per horizon: the quantiles of a count above zero, then the log-odds of a zero.

        `start` holds the guide's level and log-odds, which the network corrects.
        """
        summary, _ = self.attend(window)
        if self.shape.columns is None:
            return self.head(self.dropout(summary))[..., None]
        raw = self.head(self.dropout(torch.cat([summary, table], dim=1)))
        raw = raw.unflatten(1, (len(HORIZONS), -1))
        rises = (functional.softplus(raw[..., :-1] + 0.54) * raw.new_tensor(_RISES)).cumsum(-1)
        middle = len(QUANTILE_LEVELS) // 2
        quantiles = rises - rises[..., middle, None] + raw[..., :1] + start[..., :1]
        return torch.cat([quantiles, 2 * raw[..., -1:] + start[..., 1:]], dim=-1)


def losses(outputs: Tensor, targets: Tensor) -> Tensor:
    if outputs.shape[-1] == 1:
        return (outputs[..., 0] - targets) ** 2
    levels = outputs.new_tensor(QUANTILE_LEVELS)
    miss = targets[..., None] - outputs[..., :-1]
    pinball = (levels * miss - miss.clamp(max=0)).mean(-1)
    is_zero = (targets == 0).to(outputs.dtype)
    zero = functional.binary_cross_entropy_with_logits(outputs[..., -1], is_zero, reduction="none")
    return pinball * (1 - is_zero) + ZERO_LOSS_WEIGHT * zero


def draws(outputs: Tensor) -> np.ndarray:
    """Equally likely log counts: zeros, then the quantiles joined up on the normal scale."""
    if outputs.shape[-1] == 1:
        return outputs.numpy()
    quantiles = outputs[..., :-1].numpy()
    levels = levels_above_zero(outputs[..., -1].sigmoid().numpy())
    place = _PLACES[(levels * (len(_PLACES) - 1)).astype(int)]
    below = np.clip(place.astype(int), 0, len(QUANTILE_LEVELS) - 2)
    low = np.take_along_axis(quantiles, below, axis=-1)
    rise = np.take_along_axis(np.diff(quantiles), below, axis=-1)
    return np.where(levels > 0, np.maximum(low + rise * (place - below), 0), 0)


def _places() -> np.ndarray:
    """For a fine grid of levels, the fractional index among the quantiles, tails extended."""
    knots, scores = ndtri(QUANTILE_LEVELS), ndtri(np.linspace(0.002, 0.998, 4001))
    below = np.clip(np.searchsorted(knots, scores) - 1, 0, len(knots) - 2)
    return below + (scores - knots[below]) / np.diff(knots)[below]


_PLACES = _places()
