"""Opens a mesh saved by `lulesh -v` with VTK's own reader, and prints what it holds as JSON."""

import json
import sys
from typing import Any

from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOXML import vtkXMLPUnstructuredGridReader


def arrays(data: Any) -> dict[str, Any]:
    numbers = range(data.GetNumberOfArrays())
    return {data.GetArrayName(n): memoryview(data.GetArray(n)).tolist() for n in numbers}


reader = vtkXMLPUnstructuredGridReader()
reader.SetFileName(sys.argv[1])
sizes = vtkCellSizeFilter()
sizes.SetInputConnection(reader.GetOutputPort())
sizes.Update()
mesh = sizes.GetOutput()
print(json.dumps({"cells": arrays(mesh.GetCellData()), "points": arrays(mesh.GetPointData())}))
