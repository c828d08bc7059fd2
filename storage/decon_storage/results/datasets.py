"""Results as xarray Datasets."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from decon_core.analysis.resolution import Groups
from decon_core.arrays import Arrays
from decon_core.methods.base import Variable
from decon_core.methods.solver import VARIABLES
from decon_storage.inputs.worm.genes import worm_gene
from decon_storage.results.gene_index import gene_index
from decon_storage.results.held import with_origin
from decon_storage.store.estimate import Estimate
from decon_storage.store.folder import DamagedError
from decon_storage.store.layout import Layout, labels
from decon_storage.store.problems import StoredProblem
from decon_storage.store.runs import Run, chosen_condition
from decon_storage.store.zarr_group import rounded

_SHARED_ATTRIBUTES = ("format_version", "units", "input_hashes", "package_versions")


def in_memory(layout: Layout, arrays: Arrays) -> xr.Dataset:
    # What is stored coarsely is rounded here too, so that a Dataset answers as its folder does.
    coarse = {
        name: each.bits for name, each in layout.variables.items() if each.bits < Variable.bits
    }
    arrays = arrays | {name: rounded(arrays[name], bits) for name, bits in coarse.items()}
    variables = {
        name: (("gene", *variable.dimensions), arrays[name], layout.attributes_of(name))
        for name, variable in layout.variables.items()
    }
    return xr.Dataset(variables, layout.coordinates)


def open_estimate(estimate: Estimate) -> xr.Dataset:
    for key in estimate.damaged_metadata():
        raise DamagedError(estimate.store.location, key)
    dataset = xr.open_zarr(estimate.zarr_store(), zarr_format=3, consolidated=True)
    text = (name for name, values in dataset.coords.items() if values.dtype.kind == "T")
    as_objects = {name: dataset[name].variable.compute().astype(object) for name in text}
    if "cell_mean" in dataset and "group" not in dataset.coords:  # as release 0.1.0 stored it
        outline = StoredProblem(estimate.store, estimate.attributes["problem"]).outline
        dataset.coords["group"] = "cell", Groups.of(outline).of_cell
    return dataset.assign_coords(as_objects).drop_encoding()


def stacked(estimates: Mapping[str, xr.Dataset], gene_names: Mapping[str, str]) -> xr.Dataset:
    """Join methods along `estimator`. A variable that is one method's own gains no dimension."""
    datasets = list(estimates.values())
    common = [name for name in VARIABLES if name in datasets[0]]
    result = xr.Dataset(coords=datasets[0].coords)
    result.coords["estimator"] = labels("estimator", list(estimates))
    for name in common:
        parts = [dataset[name].variable for dataset in datasets]
        if len(parts) == 1:  # a view, where joining would copy the cube
            result[name] = ("estimator", *parts[0].dims), parts[0].data[np.newaxis], parts[0].attrs
        else:
            result[name] = xr.Variable.concat(parts, "estimator")
    for dataset in datasets:
        for own in [name for name in dataset.data_vars if name not in result]:
            result[own] = dataset[own].variable
    genes = result["gene"].values.tolist()
    if gene_names or any(map(worm_gene, genes)):
        names = [gene_names.get(gene, gene) for gene in genes]
        result.coords["gene"] = gene_index(genes, names)
        result.coords["gene_name"] = labels("gene", names)
    return result


def of_run(dataset: xr.Dataset, run: Run, condition: str) -> xr.Dataset:
    """With the run's quality check, a row for each sample, and the way back to the run."""
    if quality := run.summary.get("quality", {}).get(condition):
        dataset = dataset.assign_attrs(
            quality=quality["samples"], quality_warnings=quality["warnings"]
        )
    return with_origin(dataset, run, condition)


def open_run(run: Run, condition: str | None = None) -> xr.Dataset:
    estimates = run.estimates(condition)
    datasets = {method: open_estimate(estimate) for method, estimate in estimates.items()}
    first = next(iter(estimates.values())).attributes
    condition = chosen_condition(run.plan["estimates"], condition)
    return of_run(stacked(datasets, run.plan["gene_names"]), run, condition).assign_attrs(
        {name: first[name] for name in _SHARED_ATTRIBUTES if name in first},
        run=run.number,
        settings={method: e.attributes.get("settings", {}) for method, e in estimates.items()},
    )
