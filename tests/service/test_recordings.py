"""Parsing uploaded files."""

import io
from base64 import b64encode

import numpy as np
import pytest

from eitflow.schemas import wire
from eitflow_service.uploads.schemas import MAX_FRAMES, MAX_UPLOAD_MEGABYTES


def to_csv(rows):
    return "\n".join(",".join(map(repr, row)) for row in np.atleast_2d(rows).tolist()).encode()


def upload_files(service, files, **options):
    encoded = {name: b64encode(content).decode() for name, content in files.items()}
    return service.post("/v1/recordings", json={"files": encoded, **options})


def test_numbered_files_except_the_reference_form_one_recording(service, frames):
    files = {
        "f10.csv": to_csv(frames[2]),
        "f9.csv": to_csv(frames[1]),
        "empty.csv": to_csv(frames[0]),
    }
    content = upload_files(service, files, reference="empty.csv", rig="benchmark").json()
    assert [frame["voltages"] for frame in content["frames"]] == frames[1:3].tolist()
    assert (content["reference"], content["rig"]) == (frames[0].tolist(), "benchmark")


def test_recording_without_a_reference_suggests_its_first_frames(service, frames):
    body = wire.to_msgpack({"files": {"run.csv": to_csv(np.tile(frames[:2], (5, 1)))}})
    headers = {"Content-Type": wire.MSGPACK, "Accept": wire.MSGPACK}
    content = wire.from_msgpack(
        service.post("/v1/recordings", content=body, headers=headers).content
    )
    start = content["own_references"]["start"]
    assert start["description"] == "frames 0 to 1"
    np.testing.assert_allclose(start["reference"], frames[:2].mean(axis=0))


def make_oversized_npz():
    np.savez_compressed(file := io.BytesIO(), voltages=np.ones((MAX_FRAMES + 1, 4)))
    return file.getvalue()


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({"photo.png": b"x"}, {}, "photo.png: unsupported file type"),
        ({"../frame.csv": b"1,2"}, {}, "without a directory"),
        ({"frame.csv": b"1,2"}, {"reference": "..:voltages"}, "not an uploaded file"),
        ({"long.npz": make_oversized_npz()}, {}, "exceeds the limit"),
    ],
)
def test_unreadable_upload_is_rejected_with_its_cause(service, files, options, cause):
    response = upload_files(service, files, **options)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_oversized_upload_is_rejected(service):
    response = service.post("/v1/recordings", content=bytes(MAX_UPLOAD_MEGABYTES * 2**20 + 1))
    assert response.status_code == 413
