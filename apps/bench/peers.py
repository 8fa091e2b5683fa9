"""Times other programs on the workloads. Each function returns microseconds a frame."""

import importlib
import importlib.util
import os
import statistics
import sys
import time
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft

THREADS = len(os.sched_getaffinity(0))
PAGANIN = {"distance": 0.5, "energy": 20.0, "delta_beta": 250.0, "pixel_size": 1e-6}
Shape = tuple[int, int]


def median_us(work: Callable[[], object], frames: int, repeats: int) -> float:
    """The median after a warm-up. `work` must wait for its device."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times) / frames


def corrected_frames(shape: Shape, frames: int) -> Any:
    """The peers get these, so they do less than R1 asks: no flat, no dark and, in nabu, no logarithm."""
    return 0.5 + 0.5 * np.random.default_rng(1).random((frames, *shape), dtype=np.float32)


def nabu_cpu(shape: Shape) -> float:
    from nabu.preproc.phase import PaganinPhaseRetrieval

    paganin = PaganinPhaseRetrieval(shape, padding="edge", fft_num_threads=THREADS, **PAGANIN)
    frames = corrected_frames(shape, 4)
    return median_us(lambda: [paganin.apply_filter(frame) for frame in frames], len(frames), 5)


def scipy_formation(size: int) -> float:
    """One energy of S1 in complex64, with the propagator made beforehand."""
    first, second = 100 * np.random.default_rng(1).random((2, size, size), dtype=np.float32)
    line = np.exp(-1j * np.pi * 6.2e-11 * 0.05 * np.fft.fftfreq(size, 0.25e-6) ** 2)
    propagator = np.outer(line, line).astype(np.complex64)
    total = np.zeros((size, size), np.float32)

    def add_energy() -> None:
        wave = np.exp(np.complex64(-1e-4 - 0.1j) * first + np.complex64(-1e-3 - 0.2j) * second)
        spectrum = scipy.fft.fft2(wave, workers=THREADS, overwrite_x=True)
        spectrum *= propagator
        wave = scipy.fft.ifft2(spectrum, workers=THREADS, overwrite_x=True)
        np.add(total, np.float32(0.5) * (wave.real**2 + wave.imag**2), out=total)

    return median_us(add_energy, 1, 7)


def sinogram() -> tuple[Any, Any]:
    """The angles, and a sinogram of V1's size. The peers' times do not depend on what it shows."""
    return np.arange(1800) * np.pi / 1800, np.random.default_rng(1).random((1800, 2048), dtype=np.float32)


def algotom_fourier() -> float:
    """It gives each of its threads a slice."""
    from algotom.rec.reconstruction import dfi_reconstruction

    angles, rows = sinogram()
    stack = np.repeat(rows[:, None], THREADS, axis=1)
    return median_us(
        lambda: dfi_reconstruction(stack, 1023.5, angles, apply_log=False, ncore=THREADS), THREADS, 3
    )


def on_gpu(shape: Shape, work: Callable[[Any], object]) -> float:
    import cupy

    frames = cupy.asarray(corrected_frames(shape, 16))

    def run() -> None:
        work(frames)
        cupy.cuda.Device().synchronize()

    return median_us(run, len(frames), 9)


def nabu_gpu(shape: Shape, fft: str) -> float:
    import cupy
    from nabu.preproc.phase_cuda import CudaPaganinPhaseRetrieval

    if fft == "vkfft":
        importlib.import_module("pyvkfft.cuda")  # Without it nabu would quietly take another.
    paganin = CudaPaganinPhaseRetrieval(shape, padding="edge", fft_backend=fft, **PAGANIN)
    out = cupy.empty(shape, cupy.float32)
    return on_gpu(shape, lambda frames: [paganin.apply_filter(frame, output=out) for frame in frames])


def httomolibgpu(shape: Shape, padding: int | None) -> float:
    # The package's own __init__ imports reconstruction libraries that the filter does not need.
    spec = importlib.util.find_spec("httomolibgpu") if "httomolibgpu" not in sys.modules else None
    if spec is not None:
        package = sys.modules["httomolibgpu"] = types.ModuleType("httomolibgpu")
        package.__path__ = list(spec.submodule_search_locations or [])
    paganin = importlib.import_module("httomolibgpu.prep.phase").paganin_filter
    options = {"calculate_padding_value_method": "use_pad_x_y", "pad_x_y": [padding] * 2} if padding else {}
    return on_gpu(shape, lambda frames: paganin(frames, 1.0, 0.5, 20.0, 250 / 4, **options))


def algotom_umpa() -> float:
    """K1, from a part of the frame: the whole would take hours. Its search reaches as far as phaseline's."""
    from algotom.util.correlation import find_local_shifts_umpa
    from scipy.ndimage import gaussian_filter

    side, window, margin = 128, 7, 6
    noise = np.random.default_rng(1).uniform(-7000, 27000, (10, side, side))
    reference = gaussian_filter(noise, (0, 1.5, 1.5)).astype(np.float32)
    sample = 0.8 * np.roll(reference, 1, axis=2)

    def work() -> object:
        return find_local_shifts_umpa(
            reference, sample, win_size=window, margin=margin, gpu=False, ncore=THREADS, dark_signal=True
        )

    return median_us(work, 1, 3) * (2048 / (side - 2 * (window // 2 + margin))) ** 2
