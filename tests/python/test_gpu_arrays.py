"""CuPy's, PyTorch's and JAX's arrays stay on the GPU, and the streams wait for each other."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import phaseline
import pytest
from support import DEVICE, noise

pytestmark = pytest.mark.skipif(DEVICE != "cuda", reason="these arrays need a GPU")
SETTINGS = {"energy": "15 keV", "distance": "5 cm", "pixel_size": "1 um", "material": "PMMA"}


class CuPy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.upload, self.download = self.cupy.asarray, self.cupy.asnumpy

    def side_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def synchronize(self):
        self.cupy.cuda.Device().synchronize()


class Torch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        self.synchronize = self.torch.cuda.synchronize

    def upload(self, array):
        return self.torch.from_numpy(array).cuda()

    def download(self, array):
        return array.cpu().numpy()

    def side_stream(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream())


@pytest.fixture(params=[CuPy, Torch])
def library(request):
    return request.param()


def test_results_stay_on_the_gpu_and_equal_the_hosts(library):
    frames = noise(3, 70, 132)
    resident = library.upload(frames)
    wave = {"energy": "15 keV", "distance": "1 cm", "pixel_size": "1 um"}
    for operation in (
        lambda images: phaseline.retrieve(images, **SETTINGS),
        lambda images: phaseline.retrieve(images[1, :, ::2], **SETTINGS),
        lambda images: phaseline.filter(images, ["gaussian:sigma=1.5", "median"], dtype="int16"),
        lambda images: phaseline.filter(images.reshape(-1)[1:1321].reshape(10, 132), "gaussian:sigma=1"),
        lambda images: phaseline.propagate(images, **wave),
    ):
        result = operation(resident)
        assert type(result) is type(resident)
        assert (library.download(result) == operation(frames)).all()
    with pytest.raises(ValueError, match="cuda:0"):
        phaseline.retrieve(resident, **SETTINGS, device="cpu")


def test_work_waits_for_the_callers_stream_and_that_for_the_work(library):
    paganin = phaseline.Retriever(**SETTINGS)
    frames = noise(32, 1024, 1024)
    expected = paganin(frames)
    source, target, out = (
        library.upload(array) for array in (frames, np.ones_like(frames), np.zeros_like(frames))
    )
    ballast = library.upload(np.zeros(1 << 26, np.float32))
    paganin(target, out=out)
    library.synchronize()
    with library.side_stream():
        for _ in range(300):  # So that the frames are written long after the call has returned.
            ballast += 1
        target[...] = source
        assert paganin(target, out=out) is out
        copy = out + 0
        target[...] = 0
    library.synchronize()
    assert (library.download(copy) == expected).all()


def test_a_series_of_steps_stays_on_the_gpu(library):
    reference = noise(6, 64, 80)
    sample = 0.8 * np.roll(reference, 1, axis=2)
    keywords = {
        "method": "speckle",
        "flats": reference,
        "quantity": "all",
        "distance": "1 m",
        "pixel_size": "1 um",
    }
    on_gpu = phaseline.retrieve(library.upload(sample), **keywords)
    for name, image in phaseline.retrieve(sample, device="cuda", **keywords).items():
        np.testing.assert_array_equal(library.download(on_gpu[name]), image)


def test_out_may_overlap_the_input(library):
    for operation in (phaseline.Retriever(**SETTINGS), phaseline.Filter("flip:y")):
        frames = library.upload(noise(70, 64, 80))
        expected = library.download(operation(frames[:-1]))
        assert (library.download(operation(frames[:-1], out=frames[1:])) == expected).all()


def test_the_callers_context_stays_current():
    """The current device is that of the current context, so one GPU is enough to tell."""
    driver, frame = ctypes.CDLL("libcuda.so.1"), noise(9, 9)
    before, after = ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuInit(0) == 0 and driver.cuCtxCreate_v2(ctypes.byref(before), 0, 0) == 0
    try:
        for call in (
            lambda: phaseline.retrieve(frame, device="cuda", **SETTINGS),
            lambda: phaseline.Retriever(method="nonlinear", iterations=1, device="cuda", **SETTINGS)(frame),
            lambda: phaseline.filter(frame, "flip", device="cuda"),
            lambda: phaseline.propagate(
                frame, energy="9 keV", distance="1 cm", pixel_size="1 um", device="cuda"
            ),
        ):
            call()
            driver.cuCtxGetCurrent(ctypes.byref(after))
            assert after.value == before.value
    finally:
        driver.cuCtxDestroy_v2(before)


WITH_JAX = """
import sys
sys.modules["cupy"] = None
import jax, numpy as np, phaseline
frames = np.random.default_rng(1).uniform(0.7, 1.1, (2, 3, 70, 132)).astype(np.float32)
for operation in (
    lambda images: phaseline.retrieve(images, flats=images[0] + 1, **{settings}),
    lambda images: phaseline.filter(images[0].transpose(1, 2, 0), "gray"),
    lambda images: phaseline.propagate(images, energy="15 keV", distance="1 cm", pixel_size="1 um"),
):
    results = [operation(jax.numpy.asarray(frames) * factor) for factor in (1, 0.5)]
    for result, factor in zip(results, (1, 0.5)):
        assert isinstance(result, jax.Array) and result.device.platform == "gpu"
        assert (np.asarray(result + 0) == operation(frames * factor)).all()
"""


def test_jax_needs_no_cupy():
    pytest.importorskip("jax")
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    subprocess.run([sys.executable, "-c", WITH_JAX.format(settings=SETTINGS)], check=True, env=environment)
