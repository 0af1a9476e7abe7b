"""Optuna: `optimize`, `RisingSampler` and `RisingPruner` live here."""
