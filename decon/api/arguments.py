"""What the functions take for a file or a table."""

import os
from typing import TYPE_CHECKING, TypeAlias, Union

if TYPE_CHECKING:  # status and verify have no other need of pandas
    from anndata import AnnData
    from pandas import DataFrame
    from xarray import Dataset

Location: TypeAlias = str | os.PathLike[str]  # a path or URL
Table: TypeAlias = Union[Location, "DataFrame", "AnnData"]
Results: TypeAlias = Union[Location, "Dataset"]
