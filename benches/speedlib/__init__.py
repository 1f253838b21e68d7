"""The parts of `benches/speed`."""
