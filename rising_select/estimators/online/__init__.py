"""The parts of `OnlineRisingSelector`."""
