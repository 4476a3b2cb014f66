"""The example of docs/architecture.md: a model kind is a spec, an adapter and a registry line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import eitflow
from eitflow.pipeline.catalog import SHIPPED_DIRECTORY

ARCHITECTURE_PAGE = Path(__file__).parents[2] / "docs/architecture.md"


def test_the_documented_kind_serves_a_bundle(tmp_path):
    blocks = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", ARCHITECTURE_PAGE.read_text(), re.S))
    package = shutil.copytree(
        Path(eitflow.__file__).parent, tmp_path / "eitflow", ignore=shutil.ignore_patterns("*.nb?")
    )
    import_line, _, registry_line = blocks.pop("pipeline/registry.py").strip().splitlines()
    registry = package / "pipeline/registry.py"
    opening = "MODEL_KINDS = (\n"
    registry.write_text(
        registry.read_text().replace(opening, f"{import_line}\n{opening}{registry_line}\n")
    )
    for name, source in blocks.items():
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(source)
    manifest_path = shutil.copytree(SHIPPED_DIRECTORY / "star", tmp_path / "star") / "manifest.json"
    manifest = json.loads(manifest_path.read_text())
    manifest["recipe"]["problem"] |= {"kind": "scaled", "background": 0.25}
    manifest_path.write_text(json.dumps(manifest))
    script = (
        "import eitflow, numpy as np; model = eitflow.load('star', models='star');"
        "result = model.posterior(4 * model.constants['reading_mean'], samples=8, grid=16);"
        "print(np.nanmin(result.median), len(result.warnings))"
    )

    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ, text=True
    )

    assert output.split() == ["0.25", "0"]
