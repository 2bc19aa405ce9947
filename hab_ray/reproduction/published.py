"""What the paper reports (Toxins 15(10):608), and where this run has to depart from it."""

STATION = "Changnyeong-Haman"
FIRST_YEAR = 2014
TEST_YEAR = 2022

# R², MAE and RMSE.
RESULTS = {
    "xgboost": (0.92, 0.2, 0.4),
    "lightgbm": (0.93, 0.1, 0.4),
    "catboost": (0.89, 0.2, 0.5),
    "bagged": (0.92, 0.2, 0.4),
    "stacked": (0.93, 0.1, 0.4),
    "cnn_lstm": (0.92, 0.2, 0.4),
    "final": (0.93, 0.1, 0.4),
}

DEPARTURES = (
    "min_child_weight runs from 1 to 11, not 250 to 350, which allows no split on 400 weeks.",
    "In LightGBM it then has no effect, as the library's default of 20 rows a leaf is stricter.",
    "eta is not searched: beside learning_rate, both libraries ignore it.",
    "CatBoost's bagging_temperature is not searched: it cannot be used together with subsample.",
    "CatBoost's min_data_in_leaf is not searched: its default symmetric trees ignore it.",
    "LightGBM gets subsample_freq = 1, without which it ignores subsample.",
    "Sequences are four weeks long; the paper gives no length.",
    "Trials are scored on the two training years before the last; the paper names no validation "
    "split.",
    "The stacker is linear, on out-of-fold forecasts; the paper does not give its kind.",
    "The network takes 250 Adam steps of 128 rows with clipped gradients, and is bagged over the "
    "seeds like a booster; the paper gives no schedule.",
    "The log is log10(1 + value / log_offset), since a value can be 0, and a missing one is never "
    "a target.",
)
