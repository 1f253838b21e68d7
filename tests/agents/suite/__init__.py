"""The conformance tests, by subject."""
