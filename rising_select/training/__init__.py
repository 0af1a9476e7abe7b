"""One candidate over its folds: preprocessing, scoring, snapshots and the refit."""
