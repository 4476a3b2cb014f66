"""Encoders of device files, from the formats' published layouts. They contain a fake patient."""

import struct

import numpy as np

PATIENT_NAME = "Erika Mustermann"
SENTEC_VOLTS_PER_COUNT = 2.048 / (2**20 * 360_000)


def encode_goe(frames):
    """Encode `frames`, (frame, 208)."""
    return np.pad(frames, ((0, 0), (0, 48))).astype("<f4").tobytes()


def encode_draeger_get(frames):
    header = f"---Draeger EIT-Software---\r\n\r\nName: {PATIENT_NAME}\r\nFramerate [Hz]: 25\r\n"
    return f"{header}\r\n\r\n".encode() + encode_goe(frames)


def encode_draeger(frames, version=51, frame_size=5495, start_seconds=3600.0, events=()):
    """Encode `frames` at 20 per second. The volume is the frame's index, and flow is missing."""
    header = (
        "\r\n---Draeger EIT-Software V1.20---\r\n\r\nDate:      22.09.2020\r\n"
        f"Name    : {PATIENT_NAME}\r\nFramerate [Hz]: 20\r\n\r\n\r\n"
    ).encode()
    parts = [struct.pack("<3i", version, len(header) + 4, 0), header]
    for index, frame in enumerate(frames):
        record = bytearray(5495)
        struct.pack_into("<d", record, 0, (start_seconds + index / 20) / 86_400 % 1)
        record[8 : 8 + 8 * 208] = (frame / 0.00098242).tobytes()
        struct.pack_into("<6f", record, 5161, 5, 6, -1000, -3e38, index, index)
        record[5429:5459] = dict(events).get(index, "").ljust(30).encode()
        parts.append(record[:frame_size])
    return b"".join(parts)


def _encode_counts(frame):
    counts = np.round(frame / SENTEC_VOLTS_PER_COUNT)
    return np.column_stack([counts, counts // 3]).astype("<i4").tobytes()


def encode_swisstom(frames, skip=4, ecg_size=0):
    """Encode `frames`, (frame, 1024), at 20 per second."""
    header = bytearray(2264)
    struct.pack_into(">iqqi200s", header, 0, 3, 0, 0, len(frames), PATIENT_NAME.encode("utf-16-be"))
    struct.pack_into(">4f2i", header, 2024, 20, 5, 100, 20, skip, 32)
    parts, sizes = [header], (ecg_size, 0, 0, 12, 0, 256, 8192)
    for index, frame in enumerate(frames):
        payload = struct.pack("<28x7i4x", *sizes) + bytes(sum(sizes[:-1])) + _encode_counts(frame)
        parts += [struct.pack(">qi", 1_600_000_000_000 + 50 * index, len(payload)), payload]
    return b"".join(parts)


def encode_lq4(frames):
    """Encode `frames`, (frame, 1024), with event 7 and an unknown record before frame 1."""
    header = bytearray(2500)
    struct.pack_into("<ii420x200s", header, 0, 4, len(header), PATIENT_NAME.encode("utf-16-le"))
    struct.pack_into("<4fh2xh", header, 2428, 20, 5, 100, 20, 4, 32)
    parts = [header]
    for index, frame in enumerate(frames):
        time = 63_735_596_800_000 + 50 * index
        if index == 1:
            parts += [struct.pack("<qiii", time, 1, 4, 7), struct.pack("<qii3x", time, 9, 3)]
        parts += [struct.pack("<qii328x", time, 0, 8520), _encode_counts(frame)]
    return b"".join(parts)


def encode_carefusion(frames):
    """Encode `frames`, (frame, 208), each followed by an image."""
    xml = f'\ufeff<?xml version="1.0" ?><EIT_File><Header>400 bytes</Header><P>{PATIENT_NAME}</P>'
    parts = [xml.encode("utf-16-le").ljust(400, b"\0")]
    for index, frame in enumerate(frames):
        values = np.pad(frame, (47, 1)).astype("<f4").tobytes()
        parts += [struct.pack("<6i", 3, 0, index, 4, 256, 0), values]
        parts.append(struct.pack("<6i", 7, 0, index, 4, 912, 0) + bytes(4 * 912))
    return b"".join(parts)


def encode_sciospec(potentials, version=2, optional_lines=(), channel_count=16):
    """Encode `potentials`, (16 injections, 16 electrodes), in lines of `channel_count` channels."""
    header = ["frame", "2021.03.04. 09:00:00.000", "5e4", "5e4", "0", "1", "0.005", "10.0"]
    if version == 2:
        header = ["2", *header, "0.0", *optional_lines]
    lines = [str(len(header) + 1), *header]
    for index, row in enumerate(np.pad(potentials, ((0, 0), (0, channel_count - 16)))):
        lines += [f"{index + 1} {(index + 1) % 16 + 1}", "\t".join(f"{v}\t0.1" for v in row)]
    return "\n".join(lines).encode()


def encode_manchester(frame):
    header = f"#MEAS\n#Length, {len(frame)}\n#Strategy, Adjacent , Partial Model\n#Start\n"
    return (header + "".join(f"{v} 0.1 0.0003\n" for v in (*frame, frame[-1]))).encode()
