"""Between longitude and latitude and a plan's metres, east and north of an origin."""

import numpy as np

_EQUATORIAL_RADIUS = 6_378_137.0  # WGS 84
_ECCENTRICITY_SQUARED = 0.00669437999014


def metres_per_degree(latitude: float) -> np.ndarray:
    """East and north. Over 500 m, taking these as constant is wrong by a few centimetres."""
    angle = np.radians(latitude)
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(angle) ** 2
    radii = np.array([np.cos(angle) / squash**0.5, (1 - _ECCENTRICITY_SQUARED) / squash**1.5])
    return np.radians(_EQUATORIAL_RADIUS * radii)


def from_web_mercator(xy: np.ndarray) -> np.ndarray:
    """Longitude and latitude. Web Mercator's "metres" are stretched by 1 / cos(latitude)."""
    x, y = (xy / _EQUATORIAL_RADIUS).T
    return np.degrees(np.column_stack([x, np.arctan(np.sinh(y))]))
