"""Measuring the method: data sets, metrics, the paper's tables and the benchmarks."""
