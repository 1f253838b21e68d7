"""The parts of `record`: a tape of all that an agent gives off, and the scenes that are played."""
