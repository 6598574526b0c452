"""Optimal transport between a recording and a plan."""
