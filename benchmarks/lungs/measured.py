"""The measured chests: their breath periods, and their tidal images compared with GREIT's."""

import numpy as np
from matplotlib.figure import Figure

from eitflow.eit.breathing.phantom import RIG
from eitflow.io.plots.body import draw_body
from eitflow.io.plots.scales import DIVERGING_COLORMAP, ColorScale
from testing.subjects import SUBJECTS


def report_subjects(model, greit, data, plot_path):
    figure = Figure((13, 7.6), layout="constrained")
    for column, (name, subject) in zip(figure.subplots(3, 5).T, SUBJECTS.items(), strict=True):
        source = subject.open_recording(data.joinpath)
        breaths = model.breaths(source.recording, rig=source.rig)
        periods = [breath.period_frames.median for breath in breaths if breath.period_frames]
        breath = breaths[len(breaths) // 2]
        print(
            f"{name:12} {len(breaths):3} breaths; mean period {np.mean(periods or np.nan):.1f} "
            f"frames, spectral {subject.spectral_period or np.nan:.1f}; middle breath: right "
            f"{breath.shares['right']}, center {breath.centre_of_ventilation['front_to_back']}"
        )
        frames = [frame.voltages for frame in source.recording]
        expiration, inspiration = frames[breath.start], frames[breath.peak]
        result = model.posterior(inspiration, reference=expiration, rig=source.rig)
        greit_image = greit.reconstruct_image(
            *(_reorder_readings(source.rig, frame) for frame in (expiration, inspiration))
        )
        peak = np.nanmax(np.abs(breath.tidal_image))
        panels = {
            f"{name}: lungs16, ±{peak:.2f}": breath.tidal_image / peak,
            "half of its 90% interval": (breath.tidal_high - breath.tidal_low) / 2 / peak,
            "GREIT": greit_image / np.nanmax(np.abs(greit_image)),
        }
        for axes, (title, image) in zip(column, panels.items(), strict=True):
            displayed = result.model_copy(update={"median": image})
            draw_body(
                axes, displayed, ColorScale("median", "", DIVERGING_COLORMAP, -1, 1), font_size=6
            )
            axes.set_title(title, size=10)
    if plot_path:
        figure.savefig(plot_path, dpi=90)


def _reorder_readings(rig, voltages):
    """Reorder `voltages` from `rig` to the order of RIG, with electrode 1 at the top."""
    first = round((90 - rig.first_electrode_deg) / 22.5)
    order = np.argsort((first + np.arange(16) * (1 if rig.clockwise else -1)) % 16)
    patterns = np.abs(np.hstack([rig.drive[:, order], rig.measure[:, order]]))
    return voltages[np.argmax(np.abs(np.hstack([RIG.drive, RIG.measure])) @ patterns.T, axis=1)]
