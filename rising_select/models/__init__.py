"""The estimators that we write. Each is an ordinary one, and knows nothing of the race."""

from rising_select.models._kernel import KernelClassifier, KernelRegressor
from rising_select.models._network import NetworkClassifier, NetworkRegressor

__all__ = ["KernelClassifier", "KernelRegressor", "NetworkClassifier", "NetworkRegressor"]
