"""Fast paths for scikit-learn's own networks, linear models and ensembles."""
