"""Forecasts of harmful cyanobacteria, one to four weeks ahead.

The verbs load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hab_ray.errors import (
    ClusterError,
    DataError,
    HabRayError,
    ModelError,
    SettingsError,
    StorageError,
)

if TYPE_CHECKING:
    from hab_ray.api import (
        Model,
        Settings,
        backtest,
        bulletin,
        check,
        demo,
        forecast,
        load_model,
        onsets,
        pull,
        report,
        reproduce,
        save_model,
        score,
        serve,
        simulate,
        train,
    )

__all__ = [
    "ClusterError",
    "DataError",
    "HabRayError",
    "Model",
    "ModelError",
    "Settings",
    "SettingsError",
    "StorageError",
    "backtest",
    "bulletin",
    "check",
    "demo",
    "forecast",
    "load_model",
    "onsets",
    "pull",
    "report",
    "reproduce",
    "save_model",
    "score",
    "serve",
    "simulate",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hab_ray' has no attribute {name!r}")
    return getattr(import_module("hab_ray.api"), name)


def __dir__() -> list[str]:
    return __all__
