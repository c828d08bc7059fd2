import os
import subprocess
import sys

from decon_core.numerics import tiles
from decon_core.numerics.accelerate import _callee_modules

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


def test_an_edit_to_a_callee_two_files_away_is_compiled(tmp_path):
    def write(name, body, callee=None):
        imports = f"from {callee} import {callee}\n" if callee else ""
        (tmp_path / f"{name}.py").write_text(
            f"from decon_core.numerics.accelerate import kernel\n{imports}"
            f"@kernel\ndef {name}():\n    return {body}\n"
        )

    def value_and_cache_hits():
        code = "from outer import outer; print(outer(), outer.stats.cache_hits.total())"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, env=environment, cwd=tmp_path, text=True).split()

    write("inner", "1")
    write("middle", "inner()", "inner")
    write("outer", "middle()", "middle")
    assert value_and_cache_hits() == ["1", "0"]
    assert value_and_cache_hits() == ["1", "1"]
    write("inner", "22")
    assert value_and_cache_hits() == ["22", "0"]


def test_intrinsics_count_as_callees():
    assert _callee_modules(tiles.__name__) == {"decon_core.numerics.lanes"}
