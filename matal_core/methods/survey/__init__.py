"""What a lidar adds: its scans are joined into a map, which is laid on the plan as a whole."""
