"""The libraries that a model depends on, for its manifest and for telling two runs apart."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

LIBRARIES = (
    *("hab-ray", "ray", "hyperopt", "numpy", "scikit-learn"),
    *("xgboost", "xgboost-cpu", "lightgbm", "catboost", "torch"),
)


def library_versions() -> dict[str, str]:
    versions = {}
    for name in LIBRARIES:
        # XGBoost is installed under one of its two names.
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
