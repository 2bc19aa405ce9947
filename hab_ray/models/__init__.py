"""The model families. A new one is a module that fits `base.Member`, and a line in this table."""

from hab_ray.models.base import Family

FAMILIES = {
    family.name: family
    for family in (
        Family("xgboost", "XGBoost", booster=True),
        Family("lightgbm", "LightGBM", booster=True),
        Family("catboost", "CatBoost", booster=True),
        Family("cnn_lstm", "CNN-LSTM", uses_gpu=True),
        Family("kernel_ridge", "kernel ridge", searched=False),
    )
}
BOOSTERS = tuple(name for name, family in FAMILIES.items() if family.booster)
NETWORK = "cnn_lstm"
