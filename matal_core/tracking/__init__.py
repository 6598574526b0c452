"""Motion on the plan: smoothing, live filtering and uncertainty."""
