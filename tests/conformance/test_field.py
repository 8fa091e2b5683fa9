"""The inputs from the field, each with the result that its table gives."""

import numpy as np
import phaseline
import pytest
from scans import corrected, heard
from support import DEVICE, experiment, shared


def field(name):
    file, colon, dataset = name.partition(":")
    return f"{shared(f'field/{file}')}{colon}{dataset}"


HALF = """tomcat esrf elettra aus anka nikon nikon/part.xtekct dx_dark_value.h5 aps_nodark.h5 aps_noflat.h5
nx_flat_exposure.nx aps_flatexp.h5 dx_sinogram_order.h5 dx_flats_pre_post.h5 dataset_per_frame.h5
fxi.h5"""


@pytest.mark.parametrize(
    ("name", "transmission", "warning"),
    [
        *[(name, 0.5, "") for name in HALF.split()],
        ("nx_lit_dark.nx", 0.5, "frame 3"),
        ("nx_shutter_flat.nx", 0.5, "frame 2"),
        ("dx_blank_flat.h5", 0.5, "data_white, frame 3"),
        ("dx_theta_radians.h5", 0.5, "radians"),
        ("nx_radians.nx", 0.5, "radians"),
        ("dx_theta_nan.h5", 0.5, "NaN"),
        ("nx_aborted.nx", 0.5, "cut short"),
        ("esrf_times.nx", 1, ""),
        ("esrf_current.nx", 1, ""),
        ("dx_placeholder_dark.h5", 0.5455, ""),
        ("dx_sinogram_order_corrected.h5:/exchange/data", np.linspace(0.3, 0.8, 6)[:, None, None], ""),
    ],
)
def test_transmissions(name, transmission, warning):
    result, warnings = heard(corrected, field(name))
    assert np.abs(result - transmission).max() < 5e-4  # The counts are whole, and 1000 at most.
    assert warning in warnings if warning else warnings == ""


def test_with_flags():
    tomcat = corrected(
        field("tomcat"),
        darks=f"{field('tomcat')}/rock000[12].tif",
        flats=f"{field('tomcat')}/rock000[34].tif",
    )
    assert tomcat == pytest.approx(np.full((6, 24, 32), 0.5))
    esrf = corrected(
        f"{field('esrf')}/rock_0*.edf", darks=field("esrf/darkend0000.edf"), flats=f"{field('esrf')}/refHST*"
    )
    assert esrf == pytest.approx(np.full((6, 24, 32), 0.5))
    assert corrected(field("nikon"), flats=60000) == pytest.approx(np.full((6, 24, 32), 0.5))
    golden = corrected(field("golden"), flats=1100, darks=100, angles=field("golden_angles.txt"))
    assert golden[:, 0, 0] == pytest.approx(0.5 + np.arange(6) / 100)
    assert (
        "saturated" in heard(corrected, field("plain/proj.tif"), flats=field("plain/saturated_flat.tif"))[1]
    )
    assert heard(corrected, field("nikon_with_air.tif"), empty_beam="0,0,4,4")[1] == ""
    assert phaseline.read(field("frame_32x24_u16.raw"), raw="32x24:uint16").sum() == 460800


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("esrf", {"energy_kev": 20, "distance_m": 0.1, "pixel_size_m": [1e-6] * 2}),
        ("nikon", {"source_distance_m": 0.05, "distance_m": 0.15, "pixel_size_m": [2e-4] * 2}),
        ("skyscan", {"frames": 6, "source_distance_m": 0.05, "distance_m": 0.15}),
        (
            "zeiss_chip.txrm",
            {"frames": 7, "width": 256, "sum": 39490161, "pixel_size_m": [1.55789e-7] * 2},
        ),
        ("by_angle", {"angles_deg": [-20, -10, -2.5, 0, 2.25, 2.5, 10]}),
        ("../samples/hdf5/k11-18014.nxs", {"projections": 3001, "flats": 100, "darks": 100}),
        ("dx_no_theta.h5", {"angles_deg": [0, 30, 60, 90, 120, 150]}),
        ("dx_objective.h5", {"distance_m": 0.05}),
        ("esrf_energy_unit.nx", {"energy_kev": 20}),
        (
            "esrf_flip_half.nx",
            {
                "flipped_left_right": True,
                "flipped_up_down": True,
                "half_acquisition": True,
                "axis_offset_px": 11,
            },
        ),
        ("ome_pixel.ome.tif", {"pixel_size_m": [0.65e-6] * 2}),
        ("ij_cm.tif", {"pixel_size_m": [0.5e-6] * 2}),
        ("ij_overstated.tif", {"frames": 3}),
        ("trunc.tif", {"frames": 5, "min": 3, "max": 3}),
        ("four_d.h5", {"frames": 6, "min": 600, "max": 600}),
        ("matlab73.mat:/img", {"sum": 384}),
        ("edf_zlib.edf", {"sum": 294528}),
        ("zstd.h5", {"min": 7, "max": 7}),
        ("bszstd.h5", {"min": 7, "max": 7}),
        ("frame.npy", {"sum": 384}),
    ],
)
def test_facts(name, facts):
    found = heard(phaseline.info, field(name))[0]
    assert {key: found[key] for key in facts} == {
        key: pytest.approx(value, rel=1e-5) for key, value in facts.items()
    }


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("link_dangling_and_gain_map.nxs", "absent.h5"),
        ("vds_aborted.h5", "never written.*aborted.h5"),
        ("vds_short.h5", "never written.*short.h5"),
        ("halfchunk.h5", "never written"),
        ("frame.dcm", "DICOM"),
        ("frame.fits", "FITS"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(phaseline.InputError, match=message):
        phaseline.read(field(name))


def test_the_latest_hdf5_is_read_or_named():
    try:
        outcome = f"{len(phaseline.read(field('latest.h5')))} frames"
    except phaseline.InputError as error:
        outcome = str(error)
    assert outcome.endswith(" frames") or ("newer form of HDF5" in outcome and "damaged" not in outcome)


@pytest.mark.parametrize("name", ["cube.mha", "cube.nrrd", "cube.nii.gz", "tetra.ply", "tetra_binary.ply"])
def test_bodies(name):
    is_mesh = name.endswith(".ply")
    keys = {"shape": "mesh", "unit": "um"} if is_mesh else {"shape": "voxels", "voxel_size": "1 um"}
    document = experiment([{**keys, "file": field(name), "material": "PMMA"}], width=24, height=24)
    truth = heard(phaseline.simulate, document, device=DEVICE)[0].truth["PMMA"]
    assert truth.sum() == pytest.approx(36 if is_mesh else 64, rel=0.02)


def test_a_ramp_of_density():
    ramp = {"shape": "voxels", "voxel_size": "1 um", "file": field("density_ramp.tif"), "material": "PMMA"}
    truth = heard(phaseline.simulate, experiment([ramp], width=24, height=24), device=DEVICE)[0].truth["PMMA"]
    across = truth[0, 12][truth[0, 12] > 0]
    assert across == pytest.approx(np.linspace(0.8, 8, len(across)), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "keys", "mean"),
    [
        ("spec_wide.txt", {}, 67.5),
        ("spec_trailer.txt", {"energy_unit": "keV"}, 20),
        ("spec_count_and_angle.dat", {"energy_unit": "keV"}, 20),
        ("spec_mev.txt", {}, 20),
        ("spec_one_column.txt", {"energy_step": "1 keV"}, 20),
    ],
)
def test_spectra(name, keys, mean):
    document = {**experiment(), "source": {"spectrum": {"file": field(name), **keys}}}
    assert heard(phaseline.check, document)[0]["energy_kev"] == pytest.approx(mean)
