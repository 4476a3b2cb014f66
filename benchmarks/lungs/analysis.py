"""python -m benchmarks.lungs.analysis DATA: `analyze` on measured chests, against eitprocessing.

It needs `pip install eitprocessing`, which is run on the global signal of our images.
"""

from pathlib import Path

import numpy as np
import typer
from eitprocessing.datahandling.continuousdata import ContinuousData
from eitprocessing.features.breath_detection import BreathDetection
from eitprocessing.parameters.eeli import EELI
from eitprocessing.parameters.tidal_impedance_variation import TIV

import eitflow

STEADY_RECORDINGS = {
    "lungs/vivo150905_t1_001.get": 12.5,
    "lungs/vivo150905_t1_004.get": 12.5,
    "peep/1007_c1.get": 13,
    "peep/1007_c4.get": 13,
    "peep/1007_d2.get": 13,
    "injury/2-injury.RAW": 1,
}
"""With their frames per second."""


def main(data: Path):
    model, verdicts = eitflow.load("lungs16"), []
    for name, rate in STEADY_RECORDINGS.items():
        recording = eitflow.read(data / name)
        analysis = eitflow.analyze(
            recording, rate=rate, model=model, samples=200, steps=[recording.length // 2]
        )
        changes = filter(None, analysis.differences[0].get_intervals().values())
        verdicts += [change.low * change.high > 0 for change in changes]
        print(name, _compare_with_eitprocessing(analysis, rate))
    print(f"halves differ in {sum(verdicts)} of {len(verdicts)} figures")


def _compare_with_eitprocessing(analysis, rate):
    """Return both tools' breath counts and median TIV, and their EELI's difference over TIV."""
    values = analysis.impedance.astype(float)
    signal = ContinuousData(
        label="global",
        name="global impedance",
        unit="a.u.",
        category="impedance",
        time=np.arange(len(values)) / rate,
        values=values,
        sample_frequency=rate,
    )
    count = len(BreathDetection().find_breaths(signal))
    tiv, eeli = (np.nanmedian(tool().compute_parameter(signal).values) for tool in (TIV, EELI))
    our_tiv = -np.median([breath.tidal_change.median for breath in analysis.breaths])
    our_eeli = np.median([breath.eeli.median for breath in analysis.breaths])
    return (
        f"breaths {len(analysis.breaths)} against {count}, TIV {our_tiv / tiv - 1:+.1%}, "
        f"EELI {(our_eeli - eeli) / tiv:+.1%} of TIV"
    )


typer.run(main)
