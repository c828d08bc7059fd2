"""The key of a condition's problem: a hash of its parsed inputs, the options and a version.

Calibration rounds differently on each type of processor, so none of its results enters the key.
Any new field of the inputs or of their options does, with no change here.
"""

import numpy as np

from decon_core.arrays import Ints
from decon_core.problem import TypeProfiles
from decon_storage.inputs.content import content_of, fields_of
from decon_storage.inputs.experiment import ExperimentInputs
from decon_storage.inputs.options import PATH_OPTIONS, InputOptions, ReferenceOptions
from decon_storage.store.folder import digest

VERSION = 2  # raise it when the same inputs come to give another problem

_OWN_OPTIONS = InputOptions.model_fields.keys() - {*PATH_OPTIONS, *ReferenceOptions.model_fields}


def problem_key(inputs: ExperimentInputs, samples: Ints, options: InputOptions) -> str:
    """Other conditions' samples are left out, as are atlas and reference but for the design."""
    scheme, data = inputs.scheme, inputs.data
    sheet = fields_of(scheme.sheet)
    by_sample = {
        name: [values[sample] for sample in samples]
        for name, values in (sheet | {"names": scheme.gates}).items()
        if isinstance(values, tuple | np.ndarray) and name != "condition"
    }
    # Readers work these out with exponentials and sums, so their last bits vary by processor.
    computed = scheme.membership[samples], inputs.weights[samples], scheme.filled(samples)
    parts = (
        by_sample,
        [None if values is None else values.astype(np.float32) for values in computed],
        data.rows,
        data.values.take(samples, axis=1),
        fields_of(scheme, "sheet", "gates", "membership", "atlases"),
        fields_of(inputs, "scheme", "weights", "data", "reference"),
        reference_key(inputs.reference) if scheme.is_estimated and inputs.reference else None,
        options.model_dump(include=_OWN_OPTIONS),
    )
    return digest(VERSION, content_of(parts))


def reference_key(reference: TypeProfiles) -> str:
    """Pooling sums in an order that varies by processor, so the last bits are left out."""
    values = reference.reads.astype(np.float32), reference.depth.astype(np.float32)
    return digest(content_of([*values, reference.type_of_cell]))
