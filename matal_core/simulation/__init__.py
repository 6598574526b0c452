"""Simulated places and walks with known positions, for demos, tests and benchmarks."""

from matal_core.simulation.maze import simulate_maze
from matal_core.simulation.scenarios import simulate_experiment, simulate_home, simulate_wifi
from matal_core.simulation.world import World, ordered_truth, spread_pins

__all__ = [
    "World",
    "ordered_truth",
    "simulate_experiment",
    "simulate_home",
    "simulate_maze",
    "simulate_wifi",
    "spread_pins",
]
