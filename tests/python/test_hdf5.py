"""HDF5 as h5py and hdf5plugin write it: chunks, filters, links and virtual datasets."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import phaseline
import pytest
from scans import corrected, heard, write_hdf5
from support import BEAM, finish, refused, start, succeed

STACK = np.random.default_rng(1).poisson(3000, (7, 45, 131)).astype(np.uint16)
FILTERS = {
    "plain": {},
    "gzip": {"compression": "gzip"},
    "shuffled gzip with a checksum": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "checksum": {"fletcher32": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "lz4": hdf5plugin.LZ4(nbytes=4096),
    "zstd": hdf5plugin.Zstd(),
    "blosc": hdf5plugin.Blosc(),
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle-lz4": hdf5plugin.Bitshuffle(),
    "bitshuffle-zstd": hdf5plugin.Bitshuffle(nelems=200, cname="zstd"),
    "scale-offset, which the library undoes": {"scaleoffset": 0},
}


def write(name, data=STACK, **keywords):
    with h5py.File(name, "w") as file:
        file.create_dataset("data", data=data, **keywords)
    return name


def write_virtual(name, shape, parts, dtype=np.uint16, **keywords):
    layout = h5py.VirtualLayout(shape, dtype)
    for place, source in parts:
        layout[place] = source
    with h5py.File(name, "w") as file:
        file.create_virtual_dataset("data", layout, **keywords)
    return name


def source(name, data):
    return h5py.VirtualSource(write(name, data, chunks=True, compression="gzip"), "data", data.shape)


@pytest.mark.parametrize("chunks", [(1, 45, 131), (1, 16, 50), (3, 20, 131), (7, 1, 131)])
@pytest.mark.parametrize("name", FILTERS)
def test_every_filter_in_every_shape_of_chunk_needs_no_plugin(name, chunks, monkeypatch):
    write("a.h5", chunks=chunks, **FILTERS[name])
    monkeypatch.setenv("HDF5_PLUGIN_PATH", os.getcwd())
    succeed("filter a.h5 -o a.tif --step flip --dtype uint16")
    assert (phaseline.read("a.tif") == STACK[..., ::-1]).all()


@pytest.mark.parametrize("dtype", ["u1", ">u2", "<i4", ">f4", "f2", "f8"])
@pytest.mark.parametrize("name", ["plain", "shuffled gzip with a checksum", "bitshuffle-lz4"])
def test_every_type(name, dtype):
    if dtype == "f2" and name == "bitshuffle-lz4":
        name = "gzip"  # The library widens half precision, and would need the plugin.
    data = STACK.astype(dtype)
    assert (phaseline.read(write("a.h5", data, chunks=(2, 45, 131), **FILTERS[name])) == data).all()


@pytest.mark.parametrize("keywords", [{"userblock_size": 512}, {"libver": ("v110", "v110")}])
@pytest.mark.parametrize("limits", [None, (None, 45, 131), (7, None, 131), (None, None, None)])
def test_every_index_of_chunks(keywords, limits):
    with h5py.File("a.h5", "w", **keywords) as file:
        file.create_dataset("data", data=STACK, maxshape=limits, chunks=limits and (1, 23, 131))
    assert (phaseline.read("a.h5") == STACK).all()


def test_compressed_sinograms_too_large_for_memory_go_through_a_file_that_leaves_no_trace(monkeypatch):
    data = np.resize(STACK, (40, 512, 512))
    monkeypatch.setenv("TMPDIR", os.getcwd())
    assert (phaseline.read(write("a.h5", data, chunks=(40, 4, 512), compression="lzf")) == data).all()
    assert os.listdir() == ["a.h5"]


@pytest.mark.parametrize("name", ["gzip", "checksum", "zstd"])
def test_a_damaged_chunk_is_named(name):
    write("a.h5", chunks=(1, 45, 131), **FILTERS[name])
    with h5py.File("a.h5") as file:
        place = file["data"].id.get_chunk_info(4)
    with open("a.h5", "r+b") as file:
        file.seek(place.byte_offset)
        file.write(b"damage")
    with pytest.raises(phaseline.InputError, match="a.h5:/data, frame 4 is damaged"):
        phaseline.read("a.h5")


@pytest.mark.parametrize("chunks", [(1, 20, 131), (1, 45, 64), (2, 20, 131)])
@pytest.mark.parametrize("name", ["plain", "gzip", "scale-offset, which the library undoes"])
def test_any_chunk_that_was_never_written_is_an_error(name, chunks):
    with h5py.File("a.h5", "w") as file:
        data = file.create_dataset("data", STACK.shape, STACK.dtype, chunks=chunks, **FILTERS[name])
        data[:4] = STACK[:4]
        data[4:, :20, :64] = STACK[4:, :20, :64]
    message = refused("retrieve a.h5 --method none -o a.tif")
    assert "frame 4 is damaged: it was never written; --frames :4" in message
    assert succeed("retrieve a.h5 --method none -o a.tif --frames :4")["max"] == STACK[:4].max()


def test_a_stack_that_ends_in_zeros_is_an_error_and_one_dropped_frame_a_warning():
    data = STACK / 4000
    data[2] = 0
    assert "frame 2: every pixel is zero" in heard(corrected, write("a.h5", data))[1]
    data[5:] = [[[0]], [[np.nan]]]
    with pytest.raises(phaseline.InputError, match="frame 5 and all after it"):
        corrected(write("a.h5", data))


def test_virtual_datasets_in_blocks_in_turn_in_modules_and_within_one_another():
    blocks = [(np.s_[:3], source("a.h5", STACK[:3])), (np.s_[3:], source("b.h5", STACK[3:].astype(np.int32)))]
    in_turn = [(np.s_[i::2], source(f"turn{i}.h5", STACK[i::2])) for i in range(2)]
    modules = [
        (np.s_[:, :, :60], source("l.h5", STACK[..., :60])),
        (np.s_[:, :, 60:], source("r.h5", STACK[..., 60:])),
    ]
    singles = [(i, source(f"one{i}.h5", STACK[i])) for i in range(7)]
    sinograms = [(np.s_[:, y], source(f"row{y}.h5", STACK[:, y])) for y in range(45)]
    for parts in (blocks, in_turn, modules, singles, sinograms):
        assert (phaseline.read(write_virtual("v.h5", STACK.shape, parts)) == STACK).all()
    inner = h5py.VirtualSource("v.h5", "data", STACK.shape)
    write_virtual("outer.h5", (2, 3, 10, 20), [(np.s_[:], inner[1:7, 5:15, 100:120])])
    assert (phaseline.read("outer.h5") == STACK[1:7, 5:15, 100:120]).all()


def test_what_a_virtual_dataset_lacks_is_an_error_but_for_narrow_gaps():
    whole = source("a.h5", STACK)
    cases = {
        "frame 5.*no source is mapped": [(np.s_[:5], whole[:5])],
        "frame 6.*a part of it": [(np.s_[:, :20], whole[:, :20]), (np.s_[:6, 20:], whole[:6, 20:])],
        "maps no source to": [(np.s_[:, :20], whole[:, :20])],
        "frame 3.*b.h5:data ends before": [
            (np.s_[:], h5py.VirtualSource(write("b.h5", STACK[:3]), "data", STACK.shape))
        ],
    }
    for message, parts in cases.items():
        with pytest.raises(phaseline.InputError, match=message):
            phaseline.read(write_virtual("v.h5", STACK.shape, parts))
    gapped = [(np.s_[:, :20], whole[:, :20]), (np.s_[:, 22:], whole[:, 22:])]
    assert "262 of the" in heard(phaseline.read, write_virtual("v.h5", STACK.shape, gapped))[1]
    assert (phaseline.read(write_virtual("v.h5", STACK.shape, gapped, fillvalue=9))[:, 20:22] == 9).all()


def test_a_pattern_of_sources_does_not_end_where_one_is_missing():
    unlimited = h5py.h5s.UNLIMITED
    space = h5py.h5s.create_simple((0, 45, 131), (unlimited, 45, 131))
    space.select_hyperslab((0, 0, 0), (unlimited, 1, 1), (2, 1, 1), (2, 45, 131))
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_virtual(space, b"part%b.h5", b"data", h5py.h5s.create_simple((2, 45, 131)))
    with h5py.File("v.h5", "w") as file:
        h5py.h5d.create(file.id, b"data", h5py.h5t.NATIVE_UINT16, space, dcpl=properties)
    for part in range(3):
        write(f"part{part}.h5", STACK[2 * part :][:2])
    assert (phaseline.read("v.h5") == STACK[:6]).all()
    os.remove("part1.h5")
    with pytest.raises(phaseline.InputError, match="part1.h5, which is missing"):
        phaseline.read("v.h5")


def test_more_files_than_may_be_open():
    os.mkdir("parts")
    frames = np.arange(1, 151, dtype=np.uint16)[:, None, None] * np.ones((4, 4), np.uint16)
    write_virtual(
        "v.h5", frames.shape, [(i, source(f"parts/p_{i}.h5", frame)) for i, frame in enumerate(frames)]
    )
    for number, name in enumerate(("v.h5", "parts")):
        limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (110, 110))  # noqa: E731
        finish(start(f"filter {name} -o {number}.tif --step flip --threads 4", preexec_fn=limit))
        assert (phaseline.read(f"{number}.tif") == frames).all()


@pytest.mark.parametrize("kind", ["link", "link to a link", "virtual"])
def test_the_files_behind_a_master_are_inputs(kind):
    write("in.h5", STACK / 4000)
    succeed("filter in.h5 -o raw.h5 --format dxchange --step flip")
    if kind == "virtual":
        write_virtual(
            "master.h5",
            STACK.shape,
            [(np.s_[:], h5py.VirtualSource("raw.h5", "exchange/data", STACK.shape))],
            "f4",
        )
    else:
        write_hdf5("middle.h5", {"data": h5py.ExternalLink("raw.h5", "exchange/data")})
        target = ("raw.h5", "exchange/data") if kind == "link" else ("middle.h5", "data")
        write_hdf5("master.h5", {"data": h5py.ExternalLink(*target)})
    for line in (f"retrieve master.h5 {BEAM}", "filter master.h5 --step flip"):
        assert "would replace the input" in refused(f"{line} -o raw.h5 --overwrite")
        succeed(f"{line} -o out.tif --overwrite")
        os.utime("middle.h5" if kind == "link to a link" else "raw.h5")
        assert "other parameters or inputs" in refused(f"{line} -o out.tif --resume")


def test_what_is_left_beside_a_broken_link_does_not_pass_for_the_frames():
    write_hdf5("a.nxs", {"entry/data/data": h5py.ExternalLink("absent.h5", "data"), "entry/gain": STACK[0]})
    with pytest.raises(phaseline.InputError, match="absent.h5"):
        phaseline.read("a.nxs")
    write_hdf5("a.nxs", {"entry/data/data": STACK, "entry/log": h5py.ExternalLink("absent.h5", "log")})
    assert (phaseline.read("a.nxs") == STACK).all()


@pytest.mark.parametrize("is_swmr", [False, True])
def test_a_file_that_is_being_written_is_read_with_a_warning(is_swmr):
    script = f"""
import h5py, sys
with h5py.File("a.h5", "w", libver={("v110", "v110") if is_swmr else "earliest"!r}) as file:
    data = file.create_dataset("data", (2, 4, 4), "u2", maxshape=(None, 4, 4), chunks=(1, 4, 4))
    if {is_swmr}:
        file.swmr_mode = True
    data[:] = 5
    file.flush()
    print(flush=True)
    sys.stdin.read()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        frames, warning = heard(phaseline.read, "a.h5")
        write_hdf5("master.h5", {"data": h5py.ExternalLink("a.h5", "data")})
        assert phaseline.read("master.h5").sum() == 160
    assert frames.sum() == 160
    assert "still being written" in warning


def test_a_watch_reports_a_frame_that_was_never_written():
    Path("in").mkdir()
    with h5py.File("in/a.h5", "w") as file:
        file.create_dataset("data", STACK.shape, STACK.dtype, chunks=(1, 20, 131))[:2] = STACK[:2]
    _, err = finish(start("filter --watch in -o out/ --step flip --idle-timeout 1s"))
    assert "frame 2 is damaged: it was never written" in err
    assert len(phaseline.read("out")) == 2
