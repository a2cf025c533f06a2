"""Reads a run's timeline with none of gtime's code, so that a change of format shows."""

import struct
from collections import namedtuple

FILE_HEADER = b"\x89gtime\r\n" + struct.pack("<HH", 1, 0xFFFE)
# Marker, kind, payload size, checksum.
FRAME_HEADER = struct.Struct("<3sBIQ")
FRAME_MARKER = b"\xc1gf"
PROCESS = 3
DEFINITIONS = 4
TOTALS = 5
TIMELINE = 7

Entry = namedtuple(
    "Entry", "kernel stream thread call_start_ns call_ns start_ns duration_ns raw_ns range_visits"
)


def frames(file):
    """The kind and the record of each."""
    # GPU machines need not have it, and they still collect the tests that import this file.
    import msgpack

    data = file.read_bytes()
    assert data.startswith(FILE_HEADER)
    at = len(FILE_HEADER)
    while at < len(data):
        marker, kind, size, _checksum = FRAME_HEADER.unpack_from(data, at)
        assert marker == FRAME_MARKER
        at += FRAME_HEADER.size + size
        yield kind, msgpack.unpackb(data[at - size : at], strict_map_key=False)


def records(file, wanted_kind):
    return (record for kind, record in frames(file) if kind == wanted_kind)


def kernel_names_by_row(totals_file):
    names, kernel_ids = {}, {}
    for _devices, kernels, _streams, rows, *_ in records(totals_file, DEFINITIONS):
        names.update({kernel_id: name for kernel_id, _kind, name, *_ in kernels})
        kernel_ids.update({row_id: kernel_id for row_id, kernel_id, *_ in rows})
    return {row_id: names[kernel_id] for row_id, kernel_id in kernel_ids.items()}


def entries_of_block(columns, names):
    thread = call_start = end = visits = 0
    for values in zip(*columns, strict=True):
        row, stream, thread_step, call_step, call, gap, duration, correction, visits_step = values
        thread += thread_step
        call_start += call_step
        start = end + gap
        end = start + duration
        raw = duration + correction
        visits += visits_step
        yield Entry(names[row], stream, thread, call_start, call, start, duration, raw, visits)


def read_timeline(run):
    """Each process's entries, in the order in which they were written."""
    entries = []
    for totals_file in sorted(run.glob("*.gtime-totals")):
        names = kernel_names_by_row(totals_file)
        for segment in sorted(run.glob(f"{totals_file.stem}.*.gtime-timeline")):
            for columns in records(segment, TIMELINE):
                entries.extend(entries_of_block(columns, names))
    return entries
