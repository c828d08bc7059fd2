"""The key of a condition's problem: a hash of its parsed inputs, the options and a version.

Calibration rounds differently on each type of processor, so none of its results enters the key.
Any new field of the inputs or of their options does, with no change here.
"""

import numpy as np

from decon_core.arrays import Ints
from decon_storage.inputs.content import content_of, fields_of
from decon_storage.inputs.experiment import ExperimentInputs
from decon_storage.inputs.options import PATH_OPTIONS, InputOptions
from decon_storage.store.folder import digest

VERSION = 2  # raise it when the same inputs come to give another problem


def problem_key(inputs: ExperimentInputs, samples: Ints, options: InputOptions) -> str:
    """Other conditions' samples are left out, and so is the atlas but for what gates take of it."""
    plan, data = inputs.plan, inputs.data
    sheet = fields_of(plan.sheet)
    by_sample = {
        name: [values[sample] for sample in samples]
        for name, values in (sheet | {"names": plan.gates}).items()
        if isinstance(values, tuple | np.ndarray) and name != "condition"
    }
    # Readers work these out with exponentials and sums, so their last bits vary by processor.
    computed = plan.membership[samples], inputs.weights[samples], plan.filled(samples)
    parts = (
        by_sample,
        [None if values is None else values.astype(np.float32) for values in computed],
        data.rows,
        data.values[:, samples],
        fields_of(plan, "sheet", "gates", "membership", "atlases"),
        fields_of(inputs, "plan", "weights", "data"),
        options.model_dump(include=InputOptions.model_fields.keys() - set(PATH_OPTIONS)),
    )
    return digest(VERSION, content_of(parts))
