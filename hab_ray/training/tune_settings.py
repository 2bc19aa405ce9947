"""How Tune has to be set, and mended, to keep many cores busy with trials of about a second."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from unittest.mock import patch

from hyperopt import pyll, tpe
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Trial, trial
from ray.tune.utils.object_cache import _ObjectCache

from hab_ray.cluster import environment

_reuse_actor = TuneController._maybe_reuse_cached_actor


@contextmanager
def tune_settings(queue_depth: int) -> Iterator[None]:
    """What has to be set in this process for as long as experiments run."""
    with (
        environment(
            # The ledger keeps the results, so Tune's own logs and snapshots would be wasted time.
            TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
            TUNE_GLOBAL_CHECKPOINT_S="1000000",
            TUNE_DISABLE_SIGINT_HANDLER="1",
            TUNE_MAX_PENDING_TRIALS_PG=str(queue_depth),
            # The newer reporter prints a banner even when told to be silent.
            RAY_AIR_NEW_OUTPUT="0",
        ),
        # Tune ends an actor that no trial is waiting for. On a large cluster, every batch would
        # then start its workers and load their libraries anew.
        patch.object(_ObjectCache, "decrease_max", lambda *_: None),
        patch.object(TuneController, "_maybe_reuse_cached_actor", _reuse_unless_own_is_starting),
        # The driver's time per trial is what limits a large cluster. For each, HyperOpt would
        # rebuild its graph and sweep it for garbage, and Tune ask the head for the trainable.
        patch.object(tpe, "build_posterior_wrapper", cache(tpe.build_posterior_wrapper)),
        patch.object(pyll, "rec_eval", partial(pyll.rec_eval, memo_gc=False)),
        patch.object(trial, "get_trainable_cls", cache(trial.get_trainable_cls)),
        patch.object(trial, "validate_trainable", cache(trial.validate_trainable)),
    ):
        yield


def _reuse_unless_own_is_starting(controller: TuneController, waiting: Trial) -> bool:
    """Tune would end a starting actor for any that falls idle, so a late node might never join."""
    own = controller._trial_to_actor.get(waiting)
    # Ray calls an actor started from the moment that it has its resources.
    starting = own is not None and controller._actor_manager.is_actor_started(own)
    if starting and waiting not in controller._resetting_trials:
        return False
    return _reuse_actor(controller, waiting)
