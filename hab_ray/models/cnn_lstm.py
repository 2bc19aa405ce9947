"""The attention CNN-LSTM as a member: training, forecasting and saving as safetensors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from safetensors.numpy import save
from torch.optim.adamw import adamw

from hab_ray.features import Inputs
from hab_ray.models.base import Files, Lesson, Params
from hab_ray.models.checks import require
from hab_ray.models.checks.tensors import read_tensors, shaped
from hab_ray.models.guide import Guide, guide_for
from hab_ray.models.network import DEVIATION, Network, Shape, draws, losses
from hab_ray.models.scaling import Scaler
from hab_ray.models.spaces import Space, between, steps

DEFAULTS = {
    "hidden_size": 12,
    "num_layers": 1,
    "dropout": 0.2,
    "learning_rate": 0.004,
    "weight_decay": 2.0,
}
# More rows bear more steps before the network starts to memorise them.
STEPS_PER_ROOT = 3
PAPER_STEPS = 250
# At the highest learning rates of the paper's space, some seeds collapse without this.
PAPER_LARGEST_GRADIENT = 0.1
BATCH_ROWS = 128
STEPS_BETWEEN_CHECKS = 30
MOST_VALIDATION_ROWS = 512
# Twice what any search tries.
MOST_HIDDEN_SIZE, MOST_LAYERS = 256, 6


@dataclass(frozen=True)
class CnnLstm:
    window_scaler: Scaler
    table_scaler: Scaler
    guide: Guide | None
    # Targets are divided by this, so that any kind of target trains alike.
    unit: float
    network: Network

    @classmethod
    def space(cls, paper: bool) -> Space:
        if paper:
            return (
                steps("hidden_size", 1, 128)
                | steps("num_layers", 1, 3)
                | steps("dropout", 0.0, 0.5, 0.1)
                | between("learning_rate", 1e-5, 0.1, log=True)
            )
        return (
            steps("hidden_size", 4, 16, 4)
            | between("dropout", 0.1, 0.35)
            | between("learning_rate", 0.002, 0.008, log=True)
            | between("weight_decay", 0.5, 4, log=True)
        )

    @classmethod
    def fit(cls, lesson: Lesson, params: Params) -> Self:
        inputs, params = lesson.inputs, {**DEFAULTS, **params}
        window = Scaler.fit(inputs, inputs.window[:, -1], inputs.channels)
        table = Scaler.fit(inputs, inputs.table, inputs.columns)
        columns = None if inputs.paper else len(table.names)
        shape = Shape(len(window.names), params["hidden_size"], params["num_layers"], columns)
        guide = guide_for(inputs)
        with _one_thread(), torch.random.fork_rng(devices=[] if lesson.device == "cpu" else [0]):
            torch.manual_seed(lesson.seed)
            network = Network(shape, params["dropout"])
            member = cls(window, table, guide, _unit(inputs, guide), network)
            member._train(lesson, params)
        # In double precision, a row's forecast does not depend on the rows batched with it.
        network.to("cpu", torch.float64).eval()
        return member

    def predict(self, inputs: Inputs) -> np.ndarray:
        with _one_thread(), torch.inference_mode():
            outputs = self.network(*(part.double() for part in self._tensors(inputs)))
            return draws(outputs) * self.unit

    def explain(self, inputs: Inputs) -> np.ndarray:
        """Attention: rows by past weeks, oldest first."""
        with _one_thread(), torch.inference_mode():
            return self.network.attend(self._tensors(inputs)[0].double())[1].numpy()

    def save(self) -> Files:
        weights = {name: w.float().numpy() for name, w in self.network.state_dict().items()}
        scales = self.window_scaler.tensors("window") | self.table_scaler.tensors("table")
        scales |= self.guide.tensors() if self.guide else {}
        return {
            "weights.safetensors": save(weights),
            "inputs.safetensors": save(scales | {"unit": np.array([self.unit])}),
        }

    @classmethod
    def load(cls, files: Files) -> Self:
        scales = read_tensors(files["inputs.safetensors"])
        weights = read_tensors(files["weights.safetensors"])
        window, table = Scaler.from_tensors(scales, "window"), Scaler.from_tensors(scales, "table")
        shape = Shape(
            channels=len(window.names),
            hidden_size=len(weights["convolution.bias"]),
            num_layers=sum(name.startswith("lstm.weight_hh") for name in weights),
            columns=None if "head.weight" in weights else len(table.names),
        )
        small = shape.hidden_size <= MOST_HIDDEN_SIZE and shape.num_layers <= MOST_LAYERS
        require(small, "its network is larger than any that is trained")
        # Built without memory or random numbers: the file's own tensors are all it will hold.
        with torch.device("meta"):
            network = Network(shape)
        state = {
            name: torch.from_numpy(shaped(weights, name, *empty.shape).astype(float))
            for name, empty in network.state_dict().items()
        }
        network.load_state_dict(state, assign=True)
        unit = shaped(scales, "unit", 1).item()
        return cls(window, table, Guide.from_tensors(scales), unit, network.eval())

    def _tensors(self, inputs: Inputs) -> list[torch.Tensor]:
        level, zero = self.guide.parts(inputs) if self.guide else (inputs.anchor, inputs.anchor)
        return [
            torch.from_numpy(self.window_scaler(inputs.window, inputs.channels)),
            torch.from_numpy(self.table_scaler(inputs.table, inputs.columns)),
            torch.from_numpy(np.stack([level / self.unit, zero], axis=-1)),
        ]

    def _train(self, lesson: Lesson, params: Params) -> None:
        inputs, network = lesson.inputs, self.network.to(lesson.device)
        rng = np.random.default_rng(lesson.seed)
        answers = (np.nan_to_num(inputs.targets) / self.unit, ~np.isnan(inputs.targets))
        tensors = self._tensors(inputs) + [torch.from_numpy(a) for a in answers]
        tensors = [tensor.to(lesson.device, torch.float32) for tensor in tensors]

        def loss(rows: np.ndarray) -> torch.Tensor:
            *given, targets, known = (tensor[torch.from_numpy(rows)] for tensor in tensors)
            return (losses(network(*given), targets) * known).mean()

        weights, validation = _hold_back(lesson, rng)
        rate = params["learning_rate"]
        count = lesson.scaled(PAPER_STEPS if inputs.paper else STEPS_PER_ROOT * len(inputs) ** 0.5)
        decay, clip = (
            (0, PAPER_LARGEST_GRADIENT) if inputs.paper else (params["weight_decay"], None)
        )
        descend = _adamw(list(network.parameters()), decay, clip)
        batches = rng.choice(len(inputs), (count, BATCH_ROWS), p=weights / weights.sum())
        best_loss, best_state = np.inf, deepcopy(network.state_dict())
        for step, batch in enumerate(batches, 1):
            share = 1 if inputs.paper else min(10 * step / count, 1.1 - step / count)
            descend(loss(batch), rate * share)
            if (count - step) % STEPS_BETWEEN_CHECKS == 0:
                with torch.no_grad():
                    network.eval()
                    checked = float(loss(validation))
                    network.train()
                if checked < best_loss:
                    best_loss, best_state = checked, deepcopy(network.state_dict())
        network.load_state_dict(best_state)


def _adamw(
    weights: list[torch.Tensor], decay: float, clip: float | None
) -> Callable[[torch.Tensor, float], None]:
    """AdamW's step down a loss at a rate. Its class would spend seconds loading the compiler."""
    means, squares = ([torch.zeros_like(w) for w in weights] for _ in range(2))
    counts = [w.new_zeros(()) for w in weights]

    def descend(loss: torch.Tensor, rate: float) -> None:
        slopes = [slope.contiguous() for slope in torch.autograd.grad(loss, weights)]
        if clip and (size := torch.nn.utils.get_total_norm(slopes)) > clip:
            slopes = [slope * (clip / size) for slope in slopes]
        with torch.no_grad():
            adamw(
                weights,
                slopes,
                means,
                squares,
                [],
                counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=decay,
                eps=1e-8,
                maximize=False,
            )

    return descend


def _unit(inputs: Inputs, guide: Guide | None) -> float:
    present = inputs.targets > 0
    if not present.any():
        return 1.0
    if guide is None:
        return float(inputs.targets[present].max())
    errors = (inputs.targets - guide.parts(inputs)[0])[present]
    return max(float(errors.std()), 0.01) / DEVIATION


def _hold_back(lesson: Lesson, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Training weights and validation rows: the weeks that the resample missed, else a tenth."""
    weights = lesson.resampled_weights
    held = weights == 0
    if not held.any():
        weeks = np.unique(lesson.inputs.origin)
        held = np.isin(lesson.inputs.origin, rng.permutation(weeks)[: len(weeks) // 10 + 1])
    return weights * ~held, rng.permutation(np.flatnonzero(held))[:MOST_VALIDATION_ROWS]


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


MEMBER = CnnLstm
