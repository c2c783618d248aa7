"""Scoring a model: metrics, error analysis, advice and the report."""
