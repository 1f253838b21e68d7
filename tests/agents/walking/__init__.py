"""A seeded random walk over cuebar's features together, judged by a model of what must happen."""
