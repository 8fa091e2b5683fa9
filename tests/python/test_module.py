import doctest
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import phaseline
import pytest
from support import BEAM, DEVICE, experiment, noise, refused, succeed, wait_for, write_experiment, write_tiff

SETTINGS = {
    "energy": "15 keV",
    "distance": "5 cm",
    "pixel_size": "1 um",
    "material": "PMMA",
    "device": DEVICE,
}


def test_arrays_are_what_the_commands_write():
    document = {**experiment(photons=1000), "scan": {"projections": 3, "flats": 2}}
    write_experiment("e.yaml", document)
    succeed("simulate e.yaml -o sim")
    succeed("retrieve sim -o t.tif")
    images = phaseline.simulate(document, device=DEVICE)
    assert (images.projections == phaseline.read("sim/projections")).all()
    assert (images.truth["PMMA"] == phaseline.read("sim/truth/PMMA")).all()
    assert images.experiment == Path("sim/experiment.yaml").read_text()
    references = {"flats": images.flats, "darks": images.darks}
    phaseline.retrieve(images, "again.tif", device=DEVICE)
    for thickness in (
        phaseline.retrieve(images, device=DEVICE),
        phaseline.retrieve(Path("sim"), device=DEVICE),
        phaseline.read("again.tif"),
        phaseline.retrieve(images.projections, **references, **SETTINGS),
        phaseline.Retriever(flats="sim/flats", **SETTINGS)(images.projections),
    ):
        assert (thickness == phaseline.read("t.tif")).all()


def test_several_distances():
    images = phaseline.simulate(experiment(distance=["20 cm", "30 cm"]), device=DEVICE)
    assert images.projections.shape == (2, 1, 80, 96)
    ctf = phaseline.Retriever(**{**SETTINGS, "distance": ["20 cm", "30 cm"]})
    with pytest.warns(phaseline.PhaselineWarning, match="not weak"):
        assert (ctf(list(images.projections)) == phaseline.retrieve(images, device=DEVICE)).all()


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", ">u2", "int32", "uint64", "float16", ">f4", "float64", "longdouble"]
)
def test_any_type_and_stride(dtype):
    view = (
        np.random.default_rng(1)
        .integers(1, 3, (2, 30, 3, 40))
        .astype(dtype)
        .transpose(2, 0, 3, 1)[:, :, ::-2, ::2]
    )
    view.flags.writeable = False
    paganin = phaseline.Retriever(**SETTINGS)
    assert (paganin(view) == paganin(view.astype(np.float32, order="C"))).all()
    assert paganin(view[1, 1]).shape == (20, 15)


def test_out_is_filled_or_refused():
    paganin, image, out = phaseline.Retriever(**SETTINGS), noise(9, 8), np.zeros((9, 8), np.float32)
    assert paganin(image, out=out) is out and (out == paganin(image)).all()
    for unfit in (np.zeros((9, 8)), np.zeros((8, 9), np.float32).T, np.zeros((9, 9), np.float32)):
        with pytest.raises(ValueError, match="out must be"):
            paganin(image, out=unfit)


def test_pint_quantities():
    units = pytest.importorskip("pint").UnitRegistry()
    quantities = {
        "energy": 15000 * units.eV,
        "distance": 50 * units.mm,
        "pixel_size": [1, 1] * units.micrometer,
    }
    image = noise(20, 30)
    assert np.allclose(
        phaseline.retrieve(image, **{**SETTINGS, **quantities}),
        phaseline.retrieve(image, **SETTINGS),
        atol=1e-3,
    )
    silica = phaseline.material("SiO2", energy="9 keV", density=2200 * units("kg/m**3"))
    assert silica["density_g_cm3"] == pytest.approx(2.2)
    turned = phaseline.simulate(
        experiment(), set={"scan": {"projections": 1, "range": 90 * units.degree}}, device=DEVICE
    )
    assert "90.0 deg" in turned.experiment
    with pytest.raises(ValueError, match="not an energy"):
        phaseline.material("PMMA", energy=3 * units.m)


def test_errors_and_warnings_are_the_commands():
    write_tiff("in.tif", noise(9, 9))
    with pytest.raises(ValueError) as raised:
        phaseline.retrieve("in.tif", **{**SETTINGS, "energy": 15})
    assert refused(f"retrieve in.tif -o t.tif {BEAM.replace('15keV', '15')}") == f"error: --{raised.value}\n"
    with pytest.raises(TypeError, match="did you mean 'delta_beta'"):
        phaseline.Retriever(deltabeta=3)
    with pytest.raises(RuntimeError, match="cuda:999"):
        phaseline.retrieve("in.tif", **{**SETTINGS, "device": "cuda:999"})
    with pytest.raises(phaseline.InputError, match="shape"):
        phaseline.retrieve(np.ones(5), **SETTINGS)
    with pytest.warns(phaseline.PhaselineWarning, match="raw counts") as caught:
        phaseline.retrieve(1000 * noise(9, 9), **SETTINGS)
    assert caught[0].filename == __file__


def test_it_releases_the_gil_and_answers_ctrl_c():
    journal = Path("out.partial/done")

    def interrupt():  # This thread only gets to run if the GIL is free.
        wait_for(lambda: journal.exists() and b"1" in journal.read_bytes())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        phaseline.simulate({**experiment(), "scan": {"projections": 100_000}}, "out", device=DEVICE)
    assert b"0" in journal.read_bytes()


def test_threads_can_share_a_prepared_object():
    paganin, images = phaseline.Retriever(**SETTINGS), [noise(30 + i % 2, 30, seed=i) for i in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for image, result in zip(images, pool.map(paganin, images), strict=True):
            assert (result == phaseline.retrieve(image, **SETTINGS)).all()


def test_a_gaussian_beam_spreads_as_it_should():
    x = (np.arange(201) - 100) * 0.1e-6
    r2, waist, wavelength = x**2 + x[:, None] ** 2, 1e-6, 1.239841984e-10
    wave = phaseline.propagate(
        np.exp(-r2 / waist**2), energy="10 keV", distance="3 cm", pixel_size="0.1 um", device=DEVICE
    )
    q = 1 + 1j * wavelength * 0.03 / (np.pi * waist**2)
    assert np.abs(wave - np.exp(-r2 / (waist**2 * q)) / q).max() < 1e-9


def test_it_stands_in_for_nabus_paganin():
    nabu = pytest.importorskip("nabu.preproc.phase")
    frames = noise(3, 101, 150)
    theirs = nabu.PaganinPhaseRetrieval(
        frames.shape[1:], distance=0.1, energy=20, delta_beta=250, pixel_size=1.6e-6, padding="edge"
    )
    ours = phaseline.Retriever(
        distance="0.1 m",
        energy="20 keV",
        delta_beta=250,
        pixel_size="1.6 um",
        quantity="transmission",
        padded_size=theirs.shape_padded[::-1],
        device=DEVICE,
    )
    for frame in frames:
        assert np.abs(ours(frame) - theirs.apply_filter(frame)).max() < 2e-6


def test_everything_public_is_documented():
    assert all(getattr(phaseline, name).__doc__ for name in phaseline.__all__)
    examples = doctest.testmod(phaseline._prepared)
    assert examples.attempted > 0 and examples.failed == 0
