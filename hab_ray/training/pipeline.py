"""Training from end to end: search, bootstrap, assemble."""

import pandas as pd

from hab_ray.cluster import connect
from hab_ray.config import Settings
from hab_ray.data.record import Record
from hab_ray.data.safe_csv import csv_bytes
from hab_ray.ensemble.archive import load_model, pack
from hab_ray.ensemble.model import Model
from hab_ray.evaluation.scores import held_out_scores
from hab_ray.pages.report import training_report
from hab_ray.training.assembly import assemble_model
from hab_ray.training.bootstrap import bootstrap
from hab_ray.training.ledger import Ledger
from hab_ray.training.placement import Placement
from hab_ray.training.plan import Plan, make_plan
from hab_ray.training.progress import Progress
from hab_ray.training.run_folder import open_run
from hab_ray.training.search import search


def train(
    record: Record,
    settings: Settings,
    out: str | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Model:
    """Train a model into the run folder `out`, resuming what an equal run left there.

    With no `out` nothing is kept on disk. `progress` reports on standard error.
    """
    return carry_out(make_plan(record, settings), out, overwrite, progress)


def carry_out(plan: Plan, out: str | None, overwrite: bool, progress: bool) -> Model:
    shown = Progress(progress)
    for station, reason in plan.skipped.items():
        shown.note(f"Left out {station}: {reason}")
    if out is None:
        return _search_bootstrap_assemble(plan, Ledger(), shown)[0]

    with open_run(out, plan.fingerprint, overwrite) as run:
        if run.is_finished():
            shown.note(f"{out} already holds this model; --overwrite trains it again.")
            return load_model(run.model_location)
        if len(run.ledger):
            shown.note(f"Resuming: {len(run.ledger)} finished tasks are kept.")
        model, trials, fits = _search_bootstrap_assemble(plan, run.ledger, shown)
        tables = {"scores.csv": held_out_scores(model), "trials.csv": trials, "fits.csv": fits}
        outputs = {name: csv_bytes(table) for name, table in tables.items()}
        run.publish(outputs | {"report.html": training_report(model).encode()}, pack(model))
    return model


def _search_bootstrap_assemble(
    plan: Plan, ledger: Ledger, progress: Progress
) -> tuple[Model, pd.DataFrame, pd.DataFrame]:
    with connect(plan.settings) as cluster:
        placement = Placement(plan, cluster)
        for resource in placement.awaited():
            progress.note(f"Waiting for the cluster to start a {resource} worker.")
        searched = search(plan, placement, ledger, progress)
        fitted = bootstrap(plan, searched.best_params, placement, ledger, progress)
    ledger.flush()
    with progress.stage("assemble", 1, "model") as report:
        model = assemble_model(plan, searched.trials, fitted.fits, dict(progress.stage_seconds))
        report(1)
    return model, searched.trials, fitted.timings
