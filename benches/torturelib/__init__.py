"""The parts of `benches/torture`."""
