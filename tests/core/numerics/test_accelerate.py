import os
import subprocess
import sys

SCRIPT = """
from decon_core.numerics.accelerate import kernel

@kernel
def double(x):
    return 2 * x

assert double(2) == 4
"""


def test_two_types_of_processor_share_no_cache_file(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    for processor in ({}, {"NUMBA_CPU_NAME": "generic"}):
        environment = os.environ | processor | {"NUMBA_CACHE_DIR": str(tmp_path)}
        subprocess.run([sys.executable, tmp_path / "script.py"], env=environment, check=True)
    assert len(list(tmp_path.glob("**/*.nbi"))) == 2
