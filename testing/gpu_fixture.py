"""The real or fake GPU under test, with the engines that run on it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from eitflow import EngineError, Model
from eitflow.bundles import Bundle
from eitflow.inference.engines import Engine, build_tensorrt_cache, open_engine
from eitflow.pipeline.catalog import Catalog
from eitflow.runtime.gpu import Gpu, require_gpu


@dataclass(eq=False)
class GpuFixture:
    gpu: Gpu
    engine_names: list[str] = field(default_factory=list)
    """The engines that run, in the order in which `auto` tries them."""
    engine_errors: dict[str, str] = field(default_factory=dict)
    """The reason why each other engine cannot run."""

    @property
    def is_real(self) -> bool:
        return self.gpu.device_type == "cuda"

    def open_engine(self, bundle: Bundle, engine_name: str) -> Engine:
        """Open `bundle` on `engine_name`, building its TensorRT cache if necessary."""
        if not self.is_real:
            return self.gpu.open_engine(bundle, engine_name)
        if engine_name == "tensorrt":
            with suppress(EngineError):
                return open_engine(bundle, engine_name)
            build_tensorrt_cache(bundle)
        return open_engine(bundle, engine_name)

    def open_model(self, bundle: Bundle, engine_name: str) -> Model:
        """Load the EIT model `bundle` on `engine_name`."""
        return Model(bundle, self.open_engine(bundle, engine_name))


@cache
def get_real_gpu_fixture() -> GpuFixture:
    """Return the machine's GPU, or raise `EngineError` if it has none."""
    fixture = GpuFixture(require_gpu())
    for engine_name in ("tensorrt", "cuda", "torch"):
        try:
            fixture.open_engine(Catalog()["star"], engine_name)
            fixture.engine_names.append(engine_name)
        except EngineError as error:
            fixture.engine_errors[engine_name] = str(error)
    return fixture


@cache
def get_fake_gpu_fixture() -> GpuFixture:
    """Return a fake GPU, which runs on any machine."""
    from testing.fake_gpu import FakeGpu

    return GpuFixture(FakeGpu(), ["cuda", "torch"], {"tensorrt": "the fake GPU does not have it"})
