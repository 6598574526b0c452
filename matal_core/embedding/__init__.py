"""Unitless layouts of a recording: slow features, networks, prototypes and their geodesics."""
