"""The options that the commands which write files share."""

from typing import Annotated

import typer

OverwriteBundleOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace a bundle that had a larger training budget.")
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace an output file that eitflow did not write.")
]
