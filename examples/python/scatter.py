"""A plane wave scattered by an obstacle, as scatter-rs computes it, in Python with NumPy.

It is written to be profiled: one of its two steps is a plain loop, and the other uses arrays. The
Hankel functions are replaced by their form for large arguments, so the result is only close.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
WAVENUMBER = 2 * np.pi / 0.5


def contour(segments: int) -> tuple[Reals, Reals]:
    angle = np.linspace(0, 2 * np.pi, segments + 1)
    return np.cos(angle + 0.5 * np.sin(angle + 0.9)), np.sin(angle)


def is_inside(x: float, y: float, xs: list[float], ys: list[float]) -> bool:
    """Whether the point lies to the left of every segment."""
    inside = True
    for i in range(len(xs) - 1):
        cross = (xs[i] - x) * (ys[i + 1] - y) - (ys[i] - y) * (xs[i + 1] - x)
        inside &= cross > 1e-10
    return inside


def scattered(x: float, y: float, xs: Reals, ys: Reals) -> complex:
    """The sum of the waves that the segments send to the point."""
    middle_x, middle_y = (xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1]) / 2
    normal_x, normal_y = ys[:-1] - ys[1:], xs[1:] - xs[:-1]
    distance = np.hypot(x - middle_x, y - middle_y)
    facing = (normal_x * (x - middle_x) + normal_y * (y - middle_y)) / distance
    wave = np.exp(1j * (WAVENUMBER * (distance + middle_x) - np.pi / 4))
    strength = (normal_x - np.sign(normal_x) * facing) / np.sqrt(distance)
    return complex(np.sqrt(WAVENUMBER / (8 * np.pi)) * np.sum(strength * wave))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-nx", type=int, default=128, help="grid cells along x")
    parser.add_argument("-ny", type=int, default=128, help="grid cells along y")
    parser.add_argument("-nc", type=int, default=1024, help="segments of the contour")
    options = parser.parse_args()
    xs, ys = contour(options.nc)
    corners = xs.tolist(), ys.tolist()
    total = 0.0
    for y in np.linspace(ys.min() - 1.5, ys.max() + 2, options.ny + 1).tolist():
        for x in np.linspace(xs.min() - 2.5, xs.max() + 1.5, options.nx + 1).tolist():
            if not is_inside(x, y, *corners):
                total += abs(scattered(x, y, xs, ys)) ** 2
    print(f"Sum of scattered field |amplitudes|^2: {total:.3f}")


if __name__ == "__main__":
    main()
