"""Errors against the truth, and the verdict without it."""
