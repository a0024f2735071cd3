"""Measuring models: the benchmark protocol, reports, and published figures."""
