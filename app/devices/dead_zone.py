"""Sticks and caps never rest at exactly zero."""

import math


def without_dead_zone(zone: float, *axes: float) -> list[float]:
    """The same direction, at a speed that rises from 0 at the edge of the zone to 1 at full push."""
    push = math.hypot(*axes)
    scale = (min(push, 1) - zone) / (1 - zone) / push if push > zone else 0.0
    return [axis * scale for axis in axes]
