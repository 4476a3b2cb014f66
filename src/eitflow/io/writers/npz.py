"""NPZ output: every image and scalar, with a leading frame or breath axis. Nothing is pickled."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np

from eitflow.io.output_paths import OUTPUT_SIGNATURE
from eitflow.io.writers.spool import ColumnSpool, SpoolingWriter


class NpzWriter(SpoolingWriter):
    def pack_file(self, path: Path, spools: dict[str, ColumnSpool]) -> None:
        with ZipFile(path, "w") as archive:
            archive.comment = OUTPUT_SIGNATURE.encode()
            for spool in spools.values():
                archive.write(spool.path, spool.path.name)
            for name, values in self.coordinates.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, values)
