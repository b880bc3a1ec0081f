"""Drawn photos, scripted models and loopback servers, for the tests and the benchmarks."""
