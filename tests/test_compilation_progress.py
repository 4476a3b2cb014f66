import os
import subprocess
import sys

SCRIPT = """
from eitflow.numerics.simd import allocate_vectors
from eitflow_cli.compilation_progress import show_compilation_progress

show_compilation_progress()
allocate_vectors(1)
"""


def test_progress_appears_only_while_the_cache_is_empty(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True)
        for _ in range(2)
    )
    assert first.stderr.decode().splitlines()[1:] == ["  compiling eitflow.numerics.simd"]
    assert (second.returncode, second.stderr) == (0, b"")
