"""The public chest recordings."""

from typing import NamedTuple

from eitflow.io.inputs import resolve_input


class Subject(NamedTuple):
    file: str
    options: dict
    spectral_period: float | None
    """In frames: the highest peak in the spectrum of the raw readings' mean."""

    def open_recording(self, get_dataset_path):
        return resolve_input(get_dataset_path(self.file), **self.options)


SUBJECTS = {
    "adult": Subject("lungs/vivo150905_t1_001.get", {"clockwise": False}, 40),
    "adult, deep": Subject("lungs/vivo150905_t1_002.get", {"clockwise": False}, 187.5),
    "pig": Subject("lungs/p1130107.get", {}, 60 * 13 / 42.1),
    "neonate": Subject("lungs/P04P-1016.get", {}, 60 * 13 / 37.6),
    "Montreal": Subject(
        "eidors/montreal_data_1995.mat", {"variable": "zc_resp", "first_electrode_deg": 270}, None
    ),
}
