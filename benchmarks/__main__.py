"""python -m benchmarks [NAME ...]: every benchmark, or those named. Keep the machine idle."""

import sys
from importlib import import_module

from benchmarks.harness import report

NAMES = (
    *("kernels", "informed_accuracy", "informed_rna", "mcmc", "shapes", "genome"),
    *("commands", "scaling", "readers", "views", "mixtures", "groups", "design", "reference"),
    *("mixture_sizes", "reference_sizes"),
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(NAMES)}.")
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n")
        report(import_module(f"benchmarks.{name}").run())
