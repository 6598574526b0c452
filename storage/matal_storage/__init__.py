"""Workspaces: projects, recordings, plans and runs."""
