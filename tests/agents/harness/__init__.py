"""Drives real agents and cuebar inside `offline`, for the conformance suite and the benchmark."""
