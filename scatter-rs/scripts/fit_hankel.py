"""Writes the Hankel kernel's polynomials, and the SciPy values that its test compares with.

Each polynomial interpolates its function at Chebyshev points, which is within a small factor of
the best fit of that degree. The forms are those of DLMF 10.8 and 10.17 (https://dlmf.nist.gov).
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]
Function = Callable[[Array], Array]

CRATE = Path(__file__).resolve().parent.parent
FAR_FROM = 8.0
DISTANT_FROM = 16.0


def fit(function: Function, end: float, terms: int) -> Array:
    """Coefficients in powers of v, lowest first, for 0 <= v <= end."""
    series = Chebyshev.interpolate(function, terms - 1, domain=[0.0, end])
    return np.asarray(series.convert(kind=Polynomial).coef, dtype=np.float64)


def far(start: float, terms: int) -> list[Array]:
    """The far form's four fits in powers of 1 / x^2, for x >= start."""

    def part(function: Function) -> Array:
        return fit(lambda v: function(1 / np.sqrt(v)), start**-2, terms)

    return [
        part(lambda x: envelope(0, x).real),
        part(lambda x: envelope(0, x).imag * x),
        part(lambda x: envelope(1, x).real),
        part(lambda x: envelope(1, x).imag * x),
    ]


def near(function: Function) -> Array:
    """A fit in powers of 2 (x / FAR_FROM)^2 - 1: centring keeps the terms from cancelling."""
    series = Chebyshev.interpolate(lambda v: function(FAR_FROM * np.sqrt((v + 1) / 2)), 15)
    return np.asarray(series.convert(kind=Polynomial).coef, dtype=np.float64)


def envelope(order: int, x: Array) -> NDArray[np.complex128]:
    """sqrt(x) H(x), without its oscillation exp(i (x - order pi / 2 - pi / 4))."""
    turn = np.exp(1j * np.pi * (order / 2 + 1 / 4))
    return np.asarray(special.hankel1e(order, x) * np.sqrt(x) * turn)


def without_logarithm(order: int, x: Array) -> Array:
    """Y(x) - (2 / pi) ln(x) J(x)."""
    return np.asarray(special.yv(order, x) - 2 / np.pi * np.log(x) * special.jv(order, x))


def tables() -> list[tuple[str, str, list[Array]]]:
    """Each table's name, its description, and its polynomials."""
    widest_angle = np.pi / 2
    widest_ratio = (np.sqrt(2) - 1) / (np.sqrt(2) + 1)
    near_form = [
        near(special.j0),
        near(lambda x: without_logarithm(0, x)),
        near(lambda x: special.j1(x) / x),
        near(lambda x: (without_logarithm(1, x) + 2 / (np.pi * x)) / x),
    ]
    wave = [
        fit(lambda v: np.sin(np.sqrt(v)) / np.sqrt(v), widest_angle**2, 8),
        fit(lambda v: np.cos(np.sqrt(v)), widest_angle**2, 8),
    ]
    logarithm = [fit(lambda v: 2 * np.arctanh(np.sqrt(v)) / np.sqrt(v), widest_ratio**2, 7)]
    return [
        ("FAR", "P0, x Q0, P1 and x Q1, in 1 / x^2.", far(FAR_FROM, 9)),
        ("DISTANT", "The same from `DISTANT_FROM` on.", far(DISTANT_FROM, 5)),
        ("NEAR", "J0, Y0's rest, J1 / x and Y1's rest / x, in 2 (x / FAR_FROM)^2 - 1.", near_form),
        ("WAVE", "sin(a) / a and cos(a), in a^2.", wave),
        ("ARTANH", "2 artanh(r) / r, in r^2.", logarithm),
    ]


def rust_source() -> str:
    lines = [
        "//! Written by `scripts/fit_hankel.py`. A column is a polynomial, highest power first.",
        "",
        "/// The argument at which the far form takes over from the near one.",
        f"pub const FAR_FROM: f64 = {FAR_FROM};",
        "",
        "/// The argument from which the far form needs fewer terms.",
        f"pub const DISTANT_FROM: f64 = {DISTANT_FROM};",
    ]
    for name, description, polynomials in tables():
        rows = np.column_stack(polynomials)[::-1].tolist()
        lines += ["", f"/// {description}", "#[rustfmt::skip]"]
        lines += [f"pub const {name}: &[[f64; {len(polynomials)}]] = &["]
        lines += [f"    {row}," for row in rows]
        lines += ["];"]
    return "\n".join(lines) + "\n"


def scipy_table() -> str:
    seam = [np.nextafter(FAR_FROM, 0), FAR_FROM]
    arguments = np.concatenate([np.geomspace(1e-6, 1e4, 201), np.arange(0.3, 20, 0.4), seam])
    lines = ["x,j0,y0,j1,y1"]
    for x in np.sort(arguments):
        h0, h1 = special.hankel1([0, 1], x)
        lines.append(",".join(repr(float(v)) for v in (x, h0.real, h0.imag, h1.real, h1.imag)))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (CRATE / "src/hankel/coefficients.rs").write_text(rust_source())
    (CRATE / "tests/scipy-hankel.csv").write_text(scipy_table())
