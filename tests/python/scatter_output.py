"""Checks scatter's VTK frames and picture, in the current folder, against the method in SciPy.

The run is: -lambda 1 -nx 60 -ny 44 -nc 36 -xc 2*cos(2*pi*t) -yc sin(2*pi*t) -save --png wave.png
"""

import numpy as np
from PIL import Image
from scipy.special import hankel1  # type: ignore[import-untyped]
from vtkmodules.vtkIOLegacy import vtkRectilinearGridReader

k = 2 * np.pi
x, y = np.linspace(-7, 5, 61), np.linspace(-4, 5, 45)
points = (x + 1j * y[:, None])[..., None]
angles = np.linspace(0, 2 * np.pi, 37)
corners = 2 * np.cos(angles) + 1j * np.sin(angles)
middles, normals = (corners[1:] + corners[:-1]) / 2, 1j * np.diff(corners)

rays = points - middles
reach = (rays * normals.conj()).real
green = 1j / 4 * hankel1(0, k * abs(rays))
slope = -1j / 4 * k * hankel1(1, k * abs(rays)) * reach / abs(rays)
terms = (np.sign(normals.real) * slope - 1j * k * normals.real * green) * np.exp(
    1j * k * middles.real
)
inside = (reach > 1e-10).all(axis=-1)
total = np.where(inside, 0, terms.sum(axis=-1) + np.exp(1j * k * x))

for frame in range(20):
    reader = vtkRectilinearGridReader()
    reader.SetFileName(f"scatter_{frame}.vtk")
    reader.Update()
    grid = reader.GetOutput()
    assert np.allclose(np.asarray(grid.GetXCoordinates()), x, rtol=0, atol=1e-12)
    assert np.allclose(np.asarray(grid.GetYCoordinates()), y, rtol=0, atol=1e-12)
    values = np.asarray(grid.GetPointData().GetArray("total")).reshape(total.shape)
    np.testing.assert_allclose(values, (total * np.exp(-2j * np.pi * frame / 20)).real, atol=1e-6)

picture = np.asarray(Image.open("wave.png"), dtype=int)
assert picture.shape == (600, 800, 3), picture.shape
down, across = np.linspace(599, 0, len(y)).round(), np.linspace(0, 799, len(x)).round()
at_points = picture[np.ix_(down.astype(int), across.astype(int))]
np.testing.assert_array_equal(at_points.max(axis=-1) < 60, inside)
redness = at_points[..., 0] - at_points[..., 2]
assert np.corrcoef(redness[~inside], total.real[~inside])[0, 1] > 0.98
print("checked")
