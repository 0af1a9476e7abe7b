"""Splits, the one store of validation predictions, and all that is worked out from them."""
