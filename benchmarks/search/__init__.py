"""Live searches beside Optuna's TPE with a pruner, scored on rows that neither saw."""
