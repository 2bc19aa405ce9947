"""The ingress's line to the graph: questions that wait together travel as one batch of arrays."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

import numpy as np
from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from hab_ray.ensemble.combiner import Combined
from hab_ray.errors import ClusterError
from hab_ray.features import Inputs
from hab_ray.forecasting.drivers import EXPLAINING
from hab_ray.serving.ensemble import GroupRows, ModelRef

MOST_IN_A_BATCH = 32
# Long enough for every replica to start on a busy machine. A request gives up much sooner.
CALL_SECONDS = 180

# By station group.
Rows = Mapping[int, Inputs]
Answer = dict[int, Combined]


class GraphLine:
    def __init__(self, combiner: DeploymentHandle, model: ModelRef) -> None:
        self._combine = combiner.options(method_name="combine")
        self._explain = combiner.options(method_name="explain")
        self._model = model

    async def combine(self, rows: Rows) -> Answer:
        return await self._combine_batch(rows)

    async def explain(self, rows: Rows) -> dict[int, dict[str, np.ndarray]]:
        answers = await self._call(self._explain, list(rows.items()), EXPLAINING)
        return dict(zip(rows, answers, strict=True))

    async def ping(self) -> None:
        """Returns once the combiner and every family have answered."""
        await self._call(self._combine, [])

    # With no wait, a lone request leaves at once, and those behind it gather while it is out.
    @serve.batch(max_batch_size=MOST_IN_A_BATCH, batch_wait_timeout_s=0)
    async def _combine_batch(self, questions: list[Rows]) -> list[Answer]:
        return await combine_together(questions, lambda batch: self._call(self._combine, batch))

    async def _call(self, method: DeploymentHandle, *arguments: object) -> Any:
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await method.remote(self._model, *arguments)
        except (RayError, RayServeException, TimeoutError) as error:
            raise ClusterError("A part of the ensemble is not answering.") from error


async def combine_together(
    questions: Sequence[Rows], combine: Callable[[list[GroupRows]], Awaitable[list[Combined]]]
) -> list[Answer]:
    """Join the questions' rows, ask once, and deal the answer back."""
    # A caller's own record may have other variables, and so other columns.
    alike: dict[tuple[int, object], list[int]] = {}
    for number, rows in enumerate(questions):
        for group, inputs in rows.items():
            alike.setdefault((group, (inputs.columns, inputs.channels)), []).append(number)
    batch = [
        (group, Inputs.concatenate([questions[number][group] for number in numbers]))
        for (group, _), numbers in alike.items()
    ]
    answers: list[Answer] = [{} for _ in questions]
    for ((group, _), numbers), whole in zip(alike.items(), await combine(batch), strict=True):
        start = 0
        for number in numbers:
            own = slice(start, start := start + len(questions[number][group]))
            means = {name: mean[own] for name, mean in whole.means.items()}
            answers[number][group] = Combined(means, whole.paths[own], whole.beyond[own])
    return answers
