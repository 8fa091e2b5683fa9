"""An array gives what the file with its values does."""

import pickle
from pathlib import Path

import h5py
import numpy as np
import phaseline as pl
import pytest
import tifffile
from support import DEVICE, experiment, noise, succeed

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
BEAM = {"energy": "15 keV", "distance": "5 cm", "pixel_size": "1 um", "material": "Al", "device": DEVICE}
LINES = np.array([[12.0, 1], [15, 3], [20, 2]])
CORNERS = np.array([[0, 0, 0], [20, 0, 0], [0, 20, 0], [0, 0, 20.0]])
FACES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])


def as_image(array):
    name = f"{len(list(Path().iterdir()))}.tif"
    tifffile.imwrite(name, array, photometric="minisblack")
    return name


def as_table(array):
    name = f"{len(list(Path().iterdir()))}.txt"
    np.savetxt(name, array)
    return name


def as_mesh(_):
    lines = [f"v {x} {y} {z}" for x, y, z in CORNERS] + [f"f {a} {b} {c}" for a, b, c in FACES + 1]
    Path("mesh.obj").write_text("\n".join(lines) + "\n")
    return "mesh.obj"


def body(**keys):
    return lambda file: {"sample": [{"material": "Cu", **keys, "file": file}]}


def source(**keys):
    return lambda file: {"source": {"spectrum": {"file": file, **keys}}}


def camera(file):
    screen = {"material": "LuAG", "thickness": "20 um", "emission": file}
    return {
        "detector.scintillator": screen,
        "detector.camera.quantum_efficiency": file,
        "detector.photons": 1e3,
    }


def spot(file):
    return {"source.distance": "1 m", "source.spot": {"file": file, "pixel_size": "20 um"}}


def constants(file):
    return {"materials.PMMA": {"table": file, "energy_unit": "keV"}}


IN_EXPERIMENTS = {
    "map": (body(shape="thickness_map", unit="um", pixel_size="3 um"), noise(9, 12), as_image),
    "voxels": (body(shape="voxels", voxel_size="4 um"), noise(5, 6, 7), as_image),
    "labels": (
        body(shape="voxels", voxel_size="4 um"),
        noise(5, 6, 7) > 0.9,
        lambda a: as_image(np.uint8(a)),
    ),
    "mesh": (body(shape="mesh", unit="um"), CORNERS[FACES], as_mesh),
    "spectrum": (source(energy_unit="keV"), LINES, as_table),
    "weights": (source(energy_step="5 keV"), np.array([0, 1.0, 3, 2]), as_table),
    "camera": (camera, np.array([[400, 0.2], [500, 0.8], [600, 0.5]]), as_table),
    "spot": (spot, noise(3, 4), as_image),
    "constants": (constants, np.array([[10, 4e-6, 4e-8], [20, 1e-6, 3e-9]]), as_table),
}


@pytest.mark.parametrize("name", IN_EXPERIMENTS)
def test_in_an_experiment(name):
    changes, array, save = IN_EXPERIMENTS[name]
    on = {"device": DEVICE}
    expected = pl.simulate(experiment(), set=changes(save(array)), **on)
    found = pl.simulate(experiment(), set=changes(array), **on)
    assert np.ptp(expected.projections) > 0 and (found.projections == expected.projections).all()
    assert (pl.retrieve(found, **on) == pl.retrieve(expected, **on)).all()

    # Whatever is written names a file with the array, which the command reads too.
    found.settings.to_yaml("kept.yaml")
    pl.simulate(experiment(), "out/", set=changes(array), **on)
    for file in ("kept.yaml", "out/experiment.yaml"):
        succeed(f"simulate {file} -o again --overwrite")
        assert (pl.read("again/projections") == expected.projections).all()
    assert pl.simulate(experiment(), "out/", set=changes(array), resume=True, **on)["frames_made"] == 0


def test_a_refusal_leaves_no_arrays_behind():
    with pytest.raises(pl.InputError, match="energy_unit"):
        pl.simulate(experiment(), "out", set={"source": {"spectrum": LINES}})
    assert not list(Path().iterdir())


IN_RETRIEVALS = {
    "mask": ({}, noise(40, 50) > 1.05, lambda mask: as_image(np.uint8(mask))),
    "support": ({"method": "ctf"}, np.pad(np.ones((20, 30), np.uint8), 10), as_image),
    "total_thickness": ({"method": "two-material", "host_material": "water"}, 90 * noise(40, 50), as_image),
    "spectrum": ({"energy": None, "energy_unit": "keV"}, LINES, as_table),
    "flats": ({}, noise(2, 40, 50, seed=2), as_image),
    "flats_after": ({"flats": 1}, noise(2, 40, 50, seed=3), as_image),
    "flat_darks": ({"flats": 1}, 0.1 * noise(40, 50), as_image),
    "open_beam": (
        {"method": "speckle", "flats": noise(3, 40, 50, seed=4), "quantity": "transmission"},
        noise(40, 50, seed=5),
        as_image,
    ),
}


@pytest.mark.parametrize("key", IN_RETRIEVALS)
def test_in_a_retrieval(key):
    more, array, save = IN_RETRIEVALS[key]
    frames, settings = noise(3, 40, 50), {**BEAM, **more}
    expected = pl.retrieve(as_image(frames), **settings, **{key: save(array)})
    for inputs in (frames, as_image(frames)):
        assert (pl.retrieve(inputs, **settings, **{key: array}) == expected).all()
    pl.retrieve(frames, "out.tif", **settings, **{key: array})
    assert (pl.read("out.tif") == expected).all()
    with pytest.raises(pl.InputError, match="resume cannot tell"):
        pl.retrieve(as_image(frames), "out.tif", resume=True, **settings, **{key: array})


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"mask": noise(2, 9, 9)}, "mask: must be one frame"),
        ({"mask": noise(5, 5)}, "mask"),
        (
            {"energy": None, "energy_unit": "keV", "spectrum": np.tile(np.arange(1, 9), (2, 1))},
            "transpose it",
        ),
        ({"energy": None, "energy_unit": "keV", "spectrum": LINES * [1, np.nan]}, "not a finite number"),
        ({"distance": noise(2, 2)}, "distance: cannot be an array"),
    ],
)
def test_an_unfit_array_is_refused(keywords, words):
    with pytest.raises(pl.InputError, match=words):
        pl.retrieve(noise(9, 9), **{**BEAM, **keywords})


def test_arrays_are_filtered_into_files():
    steps = {"convolve": {"kernel": noise(3, 3)}}
    pl.filter(noise(2, 9, 8), steps, "out.tif", device=DEVICE)
    assert (tifffile.imread("out.tif") == pl.filter(noise(2, 9, 8), steps, device=DEVICE)).all()


def test_slices_are_simulated_again_as_their_file_is():
    sample = [
        {
            "shape": "ellipsoid",
            "radii": ["20 um", "8 um", "12 um"],
            "material": "Al",
            "position": {"z": "9 um"},
        }
    ]
    scan = pl.simulate(
        {**experiment(sample, distance="1 mm", height=24), "scan": {"projections": 60}}, device=DEVICE
    )
    pl.reconstruct(scan, "delta.tif", quantity="delta", device=DEVICE)
    slices = pl.reconstruct(scan, quantity="delta", device=DEVICE)
    turned = pl.Rotation(axis="y", angle="60 deg")
    found, expected = (
        pl.simulate(experiment([pl.Voxels(delta=volume, delta_beta=200, rotation=turned)]), device=DEVICE)
        for volume in (slices.astype("f8").clip(-1, 1), "delta.tif")
    )
    assert np.allclose(found.projections, expected.projections, atol=1e-6)
    with pytest.raises(pl.InputError, match="layout: reconstruction"):
        pl.simulate(experiment([pl.Voxels(delta=2 * slices, delta_beta=200)]))
    with pytest.raises(pl.InputError, match="give it as `delta`"):
        pl.simulate(experiment([pl.Voxels(mu=slices, delta_beta=200)]))


class Counted:
    """A dataset that counts the rows that are read of each frame."""

    def __init__(self, dataset):
        self.dataset, self.shape, self.dtype = dataset, dataset.shape, dataset.dtype
        self.rows = np.zeros(dataset.shape[:2], int)

    def __getitem__(self, index):
        self.rows[index] += 1
        return self.dataset[index]


def test_a_dataset_is_read_as_needed():
    frames = noise(100, 400, 48).astype(">f4")
    slab = {"method": "none", "angles": "180 deg", "axis": 23.5, "rows": slice(200, 202), "device": DEVICE}
    with h5py.File("scan.h5", "w") as file:
        counted = Counted(file.create_dataset("data", data=frames, chunks=(1, 50, 48), compression="gzip"))
        assert (pl.retrieve(counted, frames=slice(7, 9), **BEAM) == pl.retrieve(frames[7:9], **BEAM)).all()
        assert np.flatnonzero(counted.rows.any(1)).tolist() == [7, 8]
        assert (pl.reconstruct(counted, **slab) == pl.reconstruct(frames, **slab)).all()
        assert counted.rows.sum() < 0.5 * counted.rows.size
        assert (pl.retrieve(file["data"], **BEAM) == pl.retrieve(frames, **BEAM)).all()


@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
def test_a_memory_map_larger_than_memory_is_not_read_whole(dtype):
    sparse = np.memmap("huge.raw", dtype, "w+", shape=(1 << 24, 64, 128))
    sparse[12345] = 1000 * noise(64, 128)
    expected = pl.retrieve(np.array(sparse[12345]), flats=1000, **BEAM)
    assert (pl.retrieve(sparse, frames=12345, flats=1000, **BEAM)[0] == expected).all()
    Path("huge.raw").unlink()


def test_a_datasets_own_error_reaches_the_caller():
    class Broken(Counted):
        def __getitem__(self, index):
            raise OSError("the tape is gone")

    with pytest.raises(OSError, match="the tape is gone"):
        pl.retrieve(Broken(noise(4, 9, 9)), **BEAM)


def test_a_list_of_simulations_is_several_distances():
    def simulate(distance, source="1 m", **changes):
        fixed = {"source.distance": source, "simulation.supersampling": 4, **changes}
        return pl.simulate(experiment(distance=distance), set=fixed, device=DEVICE)

    both = pl.retrieve(simulate(["20 cm", "30 cm"], ["1 m", "90 cm"]), device=DEVICE)
    assert (pl.retrieve([simulate("20 cm"), simulate("30 cm", "90 cm")], device=DEVICE) == both).all()
    for other in ({"source.energy": "20 keV"}, {"detector.pixel_size": "2 um"}):
        with pytest.raises(pl.InputError, match="the distances of one retrieval share"):
            pl.retrieve([simulate("20 cm"), simulate("30 cm", **other)], device=DEVICE)
    with pytest.warns(pl.PhaselineWarning, match="differ in their blur"):
        pl.retrieve([simulate("20 cm"), simulate("30 cm", **{"detector.psf_fwhm": "3 px"})], device=DEVICE)


def test_a_dataset_is_read_while_h5py_holds_its_lock():
    found = []
    with h5py.File("scan.h5", "w") as file:
        file["data"] = noise(3, 9, 9)
        file.visititems(lambda name, dataset: found.append(pl.retrieve(dataset, **BEAM)))
    assert (found[0] == pl.retrieve(noise(3, 9, 9), **BEAM)).all()


def test_a_chunk_of_many_frames_is_read_once():
    frames = noise(25, 30, 20)
    counted = Counted(frames)
    counted.chunks = (10, 4, 20)
    assert (pl.retrieve(counted, **BEAM) == pl.retrieve(frames, **BEAM)).all()
    assert (counted.rows == 1).all()


def test_a_simulation_outlives_the_file_of_its_volume():
    with h5py.File("volume.h5", "w") as file:
        volume = pl.Voxels(
            file=file.create_dataset("v", data=noise(4, 5, 6)), voxel_size="4 um", material="Al"
        )
        images = pl.simulate(experiment([volume]), device=DEVICE)
    assert pl.retrieve(pickle.loads(pickle.dumps(images)), device=DEVICE).max() > 10


def test_a_masked_array_says_that_its_mask_is_ignored():
    with pytest.warns(pl.PhaselineWarning, match="masked array"):
        pl.retrieve(np.ma.masked_greater(noise(9, 9), 1), **BEAM)
