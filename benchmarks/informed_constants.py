"""Sets the tuned constants of `informed`: `python -m benchmarks.informed_constants [NAME ...]`.

Each is tried at half and at twice its value, on every kind of truth. A change is worth making if
it raises the mean correlation by 0.002 or more, or brings a coverage nearer its target, and takes
no truth out of its range. Edit `decon_core/methods/informed/constants.py`, and run this again.
"""

import sys
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import pandas as pd

from benchmarks import truths
from decon_core.methods.informed.constants import CONSTANTS

SHARES = ("likeness_floor", "feature_floor", "mirror_correlation")  # which cannot pass 1


def changes(name: str) -> Iterator[tuple[float, dict[str, Any]]]:
    terms = CONSTANTS.term_variances
    for factor in 0.5, 2:
        if name in terms:
            yield terms[name] * factor, {"term_variances": terms | {name: terms[name] * factor}}
        else:
            value = getattr(CONSTANTS, name) * factor
            value = min(value, 0.99) if name in SHARES else value
            yield value, {name: value}


def main(names: list[str]) -> None:
    cases = {
        "imaged": truths.imaged(),
        "imaged, noisy": truths.imaged(noise=truths.NOISE),
        "founders": truths.founders(genes=600),
        "founders, noisy": truths.founders(truths.NOISE, 1500),
        "neurons": truths.neurons(3000),
        "reference": truths.neurons(3000, reference_share=0.01),
    }

    def scored() -> pd.DataFrame:
        table = pd.DataFrame({name: truth.scores() for name, truth in cases.items()})
        return table.assign(mean=table.mean(axis=1))

    today = scored()
    print(today.round(3).to_string(), flush=True)
    numbers = [name for name, value in vars(CONSTANTS).items() if isinstance(value, float)]
    for name in names or [*CONSTANTS.term_variances, *numbers]:
        for value, change in changes(name):
            with patch.multiple(CONSTANTS, **change):
                gain = (scored() - today).round(3)
            print(f"\n{name} = {value:g}\n{gain.to_string()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
