"""The methods that results of every model kind share."""

from typing import TYPE_CHECKING, Any, cast

from pydantic import BaseModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import Dataset, DataTree


class ResultBase(BaseModel):
    def plot(self) -> "Figure":
        """Plot the posterior as a Matplotlib figure; call `.savefig(path)` on it to save it."""
        return cast("Figure", import_views().plot_result(self))

    def to_xarray(self) -> "Dataset":
        """Convert every array and interval to an xarray dataset with labeled axes."""
        return cast("Dataset", import_views().to_xarray(self))

    def to_arviz(self) -> "DataTree":
        """Convert the samples for ArviZ. An EIT result has them with `include=["samples"]`."""
        return cast("DataTree", import_views().to_arviz(self))

    def to_message(self) -> dict[str, Any]:
        """Convert to built-in types and arrays, which `eitflow.schemas.wire` can encode."""
        return self.model_dump(exclude_none=True)


def import_views() -> Any:
    """Import `io` on first use. This is the only import from a higher layer in the package."""
    import eitflow.io.views

    return eitflow.io.views
