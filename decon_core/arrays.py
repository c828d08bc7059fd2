"""Names for array types."""

from typing import Any

from numpy.typing import NDArray

# Loose on purpose: NumPy's stubs lose the element type across most arithmetic.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
Arrays = dict[str, NDArray[Any]]
