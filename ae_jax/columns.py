"""The numbers in a row of metrics.csv, for its writer and its readers."""

MEASURES = (
    "step",
    "seconds",
    "train_return",
    "eval_return",
    "eval_success",
    "admissible",
    "refused",
    "invalid_eliminated",
    "valid_eliminated",
    "optimal_return",
    "faults",
)
