"""One candidate over its folds: preprocessing, predicting, its best model and the refit."""
