"""Files that other programs wrote, and ours in other programs."""

import gzip
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import phaseline
import pytest
import tifffile
from PIL import Image, ImageSequence
from scans import (
    DARK,
    FLAT,
    PROJECTIONS,
    TRANSMISSION,
    assert_right,
    corrected,
    edf_bytes,
    heard,
    write_nxtomo,
)
from support import DEVICE, experiment, noise, refused, succeed

SPACING = [0.002, 0.003, 0.004]


def write_metaimage(name, volume, is_packed=False, data_file="LOCAL"):
    pixels = zlib.compress(volume.tobytes()) if is_packed else volume.tobytes()
    keys = {
        "NDims": 3,
        "DimSize": "{2} {1} {0}".format(*volume.shape),
        "ElementSpacing": "0.002 0.003 0.004",
        "ElementType": "MET_USHORT",
        "CompressedData": is_packed,
        "BinaryDataByteOrderMSB": volume.dtype.byteorder == ">",
        "ElementDataFile": data_file,
    }
    Path(name).write_bytes("".join(f"{key} = {value}\n" for key, value in keys.items()).encode())
    with open(name if data_file == "LOCAL" else data_file, "ab") as file:
        file.write(pixels)


def write_nifti(name, volume, kind=nibabel.Nifti1Image):
    image = kind(volume.T, np.diag([*SPACING, 1]))
    image.header.set_xyzt_units("mm")
    image.to_filename(name)


NRRD_SPACE = {"space dimension": 3, "space directions": np.diag(SPACING), "space units": ["mm"] * 3}
VOLUMES = {
    "a.nrrd": lambda name, volume: nrrd.write(name, volume.T, dict(NRRD_SPACE)),
    "b.nhdr": lambda name, volume: nrrd.write(
        name, volume.T.astype(">u2"), {"encoding": "raw", "spacings": SPACING, "units": ["mm"] * 3}
    ),
    "c.mha": lambda name, volume: write_metaimage(name, volume, is_packed=True),
    "d.mhd": lambda name, volume: write_metaimage(name, volume.astype(">u2"), data_file="d.raw"),
    "e.nii.gz": write_nifti,
    "f.nii": lambda name, volume: write_nifti(name, volume, nibabel.Nifti2Image),
}


@pytest.mark.parametrize("name", VOLUMES)
def test_volumes_with_their_voxel_size(name):
    VOLUMES[name](name, PROJECTIONS)
    assert (phaseline.read(name) == PROJECTIONS).all()
    found = phaseline.info(name)
    assert [*found["pixel_size_m"], found["slice_spacing_m"]] == pytest.approx([2e-6, 3e-6, 4e-6])


def test_a_volume_is_a_body_of_its_own_size():
    write_nifti("cube.nii.gz", np.pad(np.ones((4, 4, 4), np.uint16), 2))
    document = experiment(
        [{"shape": "voxels", "file": "cube.nii.gz", "material": "PMMA"}], width=32, height=32
    )
    truth = heard(phaseline.simulate, document, device=DEVICE)[0].truth["PMMA"]
    assert truth.sum() == pytest.approx(64 * 24, rel=1e-3)


def test_nifti_is_scaled():
    image = nibabel.Nifti1Image(TRANSMISSION.T, np.eye(4))
    image.set_data_dtype(np.int16)
    image.to_filename("a.nii")
    np.testing.assert_allclose(phaseline.read("a.nii"), nibabel.load("a.nii").get_fdata().T, rtol=1e-6)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("array", [PROJECTIONS, PROJECTIONS.astype(">f8"), FLAT.astype("f2"), FLAT > 9000])
def test_npy(array, order):
    np.save("a.npy", np.asarray(array, order=order))
    assert (phaseline.read("a.npy") == array).all()


def test_raw_files():
    Path("in").mkdir()
    for name, frames in {
        "in/p_9.raw": PROJECTIONS[:2],
        "in/p_10.raw": PROJECTIONS[2:],
        "flat.bin": FLAT,
        "dark.bin": DARK,
    }.items():
        frames.tofile(name)
    assert_right(corrected("in", raw="16x12:uint16", flats="flat.bin", darks="dark.bin"))
    succeed("filter in/p_9.raw --raw 16x12:uint16 -o f.tif --step flip")
    assert (phaseline.read("f.tif") == PROJECTIONS[:2, :, ::-1]).all()
    assert "no whole number of frames" in refused("info flat.bin --raw 15x12:uint16")
    assert "--raw" in refused("info flat.bin")


def test_edf_of_twice_the_size_that_its_type_needs():
    frame = np.zeros((1024, 1024), np.uint16)
    Path("a.edf").write_bytes(edf_bytes(frame, frame.astype(np.uint32).tobytes()))
    with pytest.raises(ValueError, match="does not fit"):
        phaseline.read("a.edf")


def test_packed_edf():
    frames = np.random.default_rng(1).integers(0, 99, (9, 300, 400)).astype(np.uint16)
    Path("a.edf.gz").write_bytes(
        b"".join(gzip.compress(b"".join(map(edf_bytes, part)), 1) for part in (frames[:5], frames[5:]))
    )
    Path("b.edf").write_bytes(
        b"".join(edf_bytes(frame, zlib.compress(frame), Compression="Z") for frame in frames)
    )
    for name in ("a.edf.gz", "b.edf"):
        assert (heard(corrected, name, frames="2::3", region="0,200,400,9")[0] == frames[2::3, 200:209]).all()


@pytest.mark.parametrize(
    "keywords",
    [
        {"byteorder": ">"},
        {"bigtiff": True, "tile": (16, 16)},
        {"bigtiff": True, "byteorder": ">", "predictor": True},
    ],
)
def test_compressed_tiff_pages(keywords):
    tifffile.imwrite("a.tif", PROJECTIONS, compression="zlib", **keywords)
    assert (phaseline.read("a.tif") == PROJECTIONS).all()


def test_a_compressed_page_that_is_cut_short_is_named():
    tifffile.imwrite("a.tif", noise(300, 300), compression="zlib", rowsperstrip=300)
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:100_000])
    assert "a.tif, frame 0 is damaged" in refused("info a.tif")


def test_what_a_tiffs_description_says():
    tifffile.imwrite("one.tif", PROJECTIONS, truncate=True)
    assert (phaseline.read("one.tif") == PROJECTIONS).all()
    tifffile.imwrite(
        "a.ome.tif",
        PROJECTIONS,
        metadata={"PhysicalSizeX": 650, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.7},
    )
    assert phaseline.info("a.ome.tif")["pixel_size_m"] == pytest.approx([0.65e-6, 0.7e-6])
    tifffile.imwrite("b.tif", PROJECTIONS, imagej=True, resolution=(2e4, 2e4), metadata={"unit": "cm"})
    assert phaseline.info("b.tif")["pixel_size_m"] == pytest.approx([0.5e-6] * 2)
    tifffile.imwrite("c.tif", PROJECTIONS, description="ImageJ=1.53\nimages=9\n", metadata=None)
    frames, warning = heard(phaseline.read, "c.tif")
    assert len(frames) == 6
    assert "9 frames" in warning


@pytest.mark.parametrize(
    ("name", "start"),
    [("DICOM", bytes(128) + b"DICM"), ("FITS", b"SIMPLE  =    T"), ("CBF", b"###CBF: VERSION")],
)
def test_another_format_is_refused_by_its_name(name, start):
    Path("a.dat").write_bytes(start.ljust(600))
    message = refused("info a.dat")
    assert name in message
    assert "damaged" not in message


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply(form):
    corners = [(x, y, z, 7) for x in (0, 2) for y in (0, 3) for z in (0, 6)]
    faces = [
        (4, 0, 1, 3, 2),
        (4, 4, 6, 7, 5),
        (4, 0, 4, 5, 1),
        (4, 2, 3, 7, 6),
        (4, 0, 2, 6, 4),
        (4, 1, 5, 7, 3),
    ]
    header = f"ply\nformat {form} 1.0\ncomment a box\nelement vertex 8\n"
    header += "property float x\nproperty double y\nproperty short z\nproperty uchar red\n"
    header += "element face 6\nproperty list uchar int vertex_indices\nend_header\n"
    order = "<" if "little" in form else ">"
    body = b"".join(
        [struct.pack(f"{order}fdhB", *corner) for corner in corners]
        + [struct.pack(f"{order}B4i", *face) for face in faces]
    )
    if form == "ascii":
        body = "".join(" ".join(map(str, row)) + "\n" for row in corners + faces).encode()
    Path("box.ply").write_bytes(header.encode() + body)
    document = experiment(
        [{"shape": "mesh", "file": "box.ply", "unit": "um", "material": "PMMA"}], width=24, height=24
    )
    assert heard(phaseline.simulate, document, device=DEVICE)[0].truth["PMMA"].sum() == pytest.approx(
        36, rel=1e-3
    )


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("10 1\n20 2\n30 1\n\nTube voltage:\n40\n", {"energy_unit": "keV"}),
        ("3\n10,1\n20,2\n30,1\n7.0\n", {"energy_unit": "keV"}),
        ("# Energy (MeV)  photons\n0.01 1\n0.02 2\n0.03 1\n", {}),
        ("1\n2\n1\n", {"energy_step": "10 keV"}),
        ("photons\n0,5\n1,0\n0,5\n", {"energy_step": "1 keV", "first_energy": "19 keV"}),
    ],
)
def test_spectra(text, keys):
    Path("s.txt").write_text(text)
    document = {**experiment(), "source": {"spectrum": {"file": "s.txt", **keys}}}
    assert heard(phaseline.check, document)[0]["energy_kev"] == pytest.approx(20)


def test_the_mean_energy_is_that_of_the_whole_spectrum_and_doubt_is_refused():
    document = {**experiment(), "source": {"spectrum": {"file": "s.txt", "energy_unit": "keV"}}}
    Path("s.txt").write_text(
        "".join(f"{energy} {(energy - 15) * (120 - energy)}\n" for energy in range(16, 120))
    )
    assert heard(phaseline.check, document)[0]["energy_kev"] == pytest.approx(67.5)
    for text, message in (
        ("10 20 30\n15 30 15\n", "first row"),
        ("1\n2\n1\n", "energy_step"),
        ("10 1\n20 2\n30\n", "not a row"),
    ):
        Path("s.txt").write_text(text)
        with pytest.raises(phaseline.InputError, match=message):
            phaseline.check(document)


def test_everyday_materials():
    names = {
        "lung": "Lung (ICRP)",
        "Brain": "Brain (ICRP)",
        "soft tissue": "Tissue, Soft (ICRP)",
        "CsI": "Cesium Iodide",
        "CdTe": "Cadmium Telluride",
    }
    assert {name: phaseline.material(name, energy="20keV")["composition"] for name in names} == names
    assert (
        phaseline.material("C5 H8 O2", energy="20keV", density="1.19g/cm3")["beta"]
        == phaseline.material("PMMA", energy="20keV")["beta"]
    )
    assert "Bone, Compact (ICRU)" in [match["material"] for match in phaseline.material("bone")["matches"]]
    assert "Tissue, Soft" in refused("material tissue --energy 20keV")
    assert "unknown material" in refused("material 'CaSO4 2H2O' --energy 20keV --density 2.3g/cm3")


def with_tomoscan(name):
    from tomoscan.esrf.scan.nxtomoscan import NXtomoScan  # Here, so that the other tests run without it.

    return NXtomoScan(name, "entry0000")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("count", [1, 2, 3, 4, 40])
def test_every_output_opens_elsewhere(count):
    frames = noise(count, 5, 7)
    for output, form in (("t.tif", None), ("folder/", None), ("t.nx", None), ("t.h5", "dxchange")):
        corrected(
            frames,
            output=output,
            format=form,
            angles="180deg",
            pixel_size="2um",
            distance="1cm",
            energy="20keV",
        )
    assert (tifffile.imread("t.tif").reshape(frames.shape) == frames).all()
    assert (tifffile.imread("folder/*.tif").reshape(frames.shape) == frames).all()
    with Image.open("t.tif") as image:
        assert (np.array([np.array(page) for page in ImageSequence.Iterator(image)]) == frames).all()
    # ImageJ reads the first directory, and as many frames from there on as it promises.
    with tifffile.TiffFile("t.tif") as file:
        assert file.imagej_metadata.get("images", 1) == count
        assert (
            np.fromfile("t.tif", "f4", frames.size, offset=file.pages[0].dataoffsets[0]) == frames.ravel()
        ).all()
    with h5py.File("t.h5") as file:
        exchange = file["exchange"]
        assert ((exchange["data"][()] - exchange["data_dark"]) / exchange["data_white"] == frames).all()
    assert phaseline.info("t.h5")["flats"] == 0
    pytest.importorskip("tomoscan")
    scan = with_tomoscan("t.nx")
    with h5py.File("t.nx") as file:
        assert (
            np.array([file[url.data_path()][url.data_slice()] for url in scan.projections.values()]) == frames
        ).all()
    assert scan.energy == 20


def test_large_frames_into_one_file_in_memory():
    frames = noise(9, 700, 1001)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        corrected(frames, output=f"{folder}/t.tif", threads=4)
        assert (tifffile.imread(f"{folder}/t.tif") == frames).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("left_right", "up_down"), [(True, False), (False, True)])
def test_flips_half_acquisition_and_axis_are_carried(left_right, up_down):
    detector = {
        "x_flipped": left_right,
        "y_flipped": up_down,
        "field_of_view": "Half",
        "x_rotation_axis_pixel_position": 5.5,
    }
    write_nxtomo(
        "a.nx", [DARK], [FLAT], **{f"instrument__detector__{key}": value for key, value in detector.items()}
    )
    corrected("a.nx", output="b.tif", region="4,0,12,12")
    succeed("filter b.tif -o c.h5 --format dxchange --step median:size=3")
    corrected("c.h5", output="d.nx", angles="360deg")
    found = phaseline.info("d.nx")
    assert (found.get("flipped_left_right", False), found.get("flipped_up_down", False)) == (
        left_right,
        up_down,
    )
    pytest.importorskip("tomoscan")
    scan = with_tomoscan("d.nx")
    assert (scan.detector_is_lr_flip, scan.detector_is_ud_flip) == (left_right, up_down)
    assert scan.field_of_view.value == "Half"
    assert scan.x_rotation_axis_pixel_position == 3.5


def write_for_nabu():
    pytest.importorskip("nabu")
    rod = {"shape": "cylinder", "radius": "12 um", "material": "Al", "position": {"x": "10 um"}}
    document = {**experiment([rod], width=64, height=8, distance="0 mm"), "scan": {"projections": 90}}
    heard(phaseline.simulate, document, "sim", device=DEVICE)
    corrected("sim", output="t.nx")
    Path("slices").mkdir()
    Path("nabu.conf").write_text("[dataset]\nlocation = t.nx\n[output]\nlocation = slices\n")


@pytest.mark.filterwarnings("ignore")
def test_nabu_takes_a_transmission_with_its_defaults_and_nothing_else():
    write_for_nabu()
    from nabu.pipeline.fullfield.processconfig import ProcessConfig

    assert ProcessConfig("nabu.conf").processing_options["reconstruction"][
        "rotation_axis_position"
    ] == pytest.approx(31.5, abs=0.1)
    corrected("sim", output="t.nx", quantity="attenuation", overwrite=True)
    with pytest.raises(AssertionError, match="Need at least one dark"):
        ProcessConfig("nabu.conf")


def test_nabu_reconstructs_our_nxtomo():
    pytest.importorskip("cupy", reason="nabu back-projects only on a GPU")
    write_for_nabu()
    command = [sys.executable, "-m", "nabu.app.reconstruct", "nabu.conf"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr
    with h5py.File(next(Path("slices").glob("*.hdf5"))) as file:
        volume = file["entry0000/reconstruction/results/data"][()]
    mu_per_cm = phaseline.material("Al", energy="15keV")["mu_per_m"] / 100
    inside = volume[4][volume[4] > mu_per_cm / 2]
    assert np.median(inside) == pytest.approx(mu_per_cm, rel=0.03)
    assert inside.size == pytest.approx(np.pi * 12**2, rel=0.05)
