"""The parts of the Gaussian process."""
