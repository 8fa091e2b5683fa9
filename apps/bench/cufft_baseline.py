"""The baseline of R1, R2 and S1 to S3: what a careful programmer gets from cuFFT, with every other step fused
into one kernel on each side of a transform. Run alone, it prints its times. It needs CuPy and the module.

Each baseline is checked against phaseline's result first, so both do the same work.
"""

import math
import warnings
from typing import Any

import cupy
import numpy as np
import phaseline
from cupy.cuda import cufft
from cupyx.scipy.fft import get_fft_plan
from peers import Shape, median_us

#: For each workload, its frame, and the smallest fast grid that leaves ten decay lengths to each side.
RETRIEVALS = {"R1": ((2048, 2048), (2560, 2560)), "R2": ((2160, 2560), (2688, 3072))}
#: The side of the grid, and the number of energies.
FORMATIONS = {"S1": (4096, 32), "S2": (8192, 8)}
HC_KEV_M = 1.239841984e-9

KERNELS = cupy.RawModule(
    code=r"""
#define PLACE \
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y; \
  const long long z = blockIdx.z

__device__ float2 times(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

extern "C" {
__global__ void correct(const unsigned short* counts, const float* dark, const float* gain, float* grid,
                        int width, int height, int columns) {
  PLACE;
  if (x >= columns) return;
  const int column = min(max(x - (columns - width) / 2, 0), width - 1);
  const int at = min(max(y - (int(gridDim.y) - height) / 2, 0), height - 1) * width + column;
  grid[(z * gridDim.y + y) * columns + x] = (counts[z * width * height + at] - dark[at]) * gain[at];
}

__global__ void low_pass(float2* spectrum, const float* along_x, const float* along_y, float scale,
                         int columns) {
  PLACE;
  if (x >= columns) return;
  const float factor = __fdividef(scale, 1 + along_x[x] + along_y[y]);
  float2& value = spectrum[(z * gridDim.y + y) * columns + x];
  const float2 old = value;
  value = {old.x * factor, old.y * factor};
}

__global__ void attenuation(const float* grid, float* out, int width, int rows, int columns) {
  PLACE;
  if (x >= width) return;
  const long long row = z * rows + y + (rows - gridDim.y) / 2;
  const float transmission = grid[row * columns + x + (columns - width) / 2];
  out[(z * gridDim.y + y) * width + x] = -__logf(fmaxf(transmission, 1e-6f));
}

__global__ void transmit(const float* first, const float* second, float2* wave, float loss_1, float phase_1,
                         float loss_2, float phase_2, int side) {
  PLACE;
  if (x >= side) return;
  const int at = y * side + x;
  const float a = first[at], b = second[at], amplitude = __expf(-loss_1 * a - loss_2 * b);
  float sine, cosine;
  sincospif(-phase_1 * a - phase_2 * b, &sine, &cosine);
  wave[at] = {amplitude * cosine, amplitude * sine};
}

__global__ void propagate(float2* spectrum, const float2* line, int side) {
  PLACE;
  if (x < side) spectrum[y * side + x] = times(spectrum[y * side + x], times(line[x], line[y]));
}

__global__ void detect(const float2* wave, float* sum, float weight, int side) {
  PLACE;
  if (x >= side) return;
  const float2 u = wave[y * side + x];
  sum[y * side + x] += weight * (u.x * u.x + u.y * u.y);
}
}
"""
)


def launch(name: str, shape: tuple[int, int, int], *arguments: Any) -> None:
    """With a thread for each element of (frames, rows, columns)."""
    frames, rows, columns = shape
    scalars = {int: np.int32, float: np.float32}
    typed = tuple(scalars[type(one)](one) if type(one) in scalars else one for one in arguments)
    KERNELS.get_function(name)((math.ceil(columns / 256), rows, frames), (256,), typed)


def require_close(found: Any, expected: Any) -> None:
    error = float(cupy.linalg.norm(found - expected) / cupy.linalg.norm(expected))
    if not error < 1e-4:
        raise RuntimeError(f"the baseline is {error:.1e} away from phaseline")


def retrieval_us(frame: Shape, padded: Shape, batch: int) -> float:
    """Paganin's method on 64 frames of counts, so many to a transform."""
    (height, width), (rows, columns) = frame, padded
    random = cupy.random.default_rng(1)
    counts = random.integers(20000, 40000, (64, *frame), cupy.int32).astype(cupy.uint16)
    flat, dark = 40000 + 500 * random.random(frame, cupy.float32), 100 + random.random(frame, cupy.float32)
    gain = 1 / (flat - dark)
    strength = math.pi * HC_KEV_M / 20 * 0.5 * 250
    along_x = (strength * cupy.fft.rfftfreq(columns, 1e-6) ** 2).astype(cupy.float32)
    along_y = (strength * cupy.fft.fftfreq(rows, 1e-6) ** 2).astype(cupy.float32)
    grid = cupy.empty((batch, *padded), cupy.float32)
    spectrum = cupy.empty((batch, rows, len(along_x)), cupy.complex64)
    there = get_fft_plan(grid, axes=(1, 2), value_type="R2C")
    back = get_fft_plan(spectrum, shape=padded, axes=(1, 2), value_type="C2R")
    out = cupy.empty(counts.shape, cupy.float32)

    def work() -> None:
        for first in range(0, len(counts), batch):
            launch("correct", grid.shape, counts[first], dark, gain, grid, width, height, columns)
            there.fft(grid, spectrum, cufft.CUFFT_FORWARD)
            launch("low_pass", spectrum.shape, spectrum, along_x, along_y, 1 / (rows * columns), len(along_x))
            back.fft(spectrum, grid, cufft.CUFFT_INVERSE)
            launch("attenuation", (batch, *frame), grid, out[first], width, rows, columns)
        cupy.cuda.Device().synchronize()

    time = median_us(work, len(counts), 9)
    beam: dict[str, Any] = {"energy": "20 keV", "distance": "0.5 m", "pixel_size": "1 um", "delta_beta": 250}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", phaseline.PhaselineWarning)  # R1 is just outside the near field.
        expected = phaseline.retrieve(counts[-1], flats=flat, darks=dark, padded_size=padded[::-1], **beam)
    require_close(out[-1], expected)
    return time


def best_retrieval_us(name: str) -> float:
    """A small batch stays in the cache, and a large one needs fewer launches."""
    return min(retrieval_us(*RETRIEVALS[name], batch) for batch in (1, 4, 16))


def formation_us(side: int, energies: int) -> float:
    """One energy of an image from two maps of thickness in µm, on a periodic grid of 0.25 µm, after 5 cm."""
    maps = 100 * cupy.random.default_rng(1).random((2, side, side), cupy.float32)
    wave, total = cupy.empty((side, side), cupy.complex64), cupy.zeros((side, side), cupy.float32)
    plan = get_fft_plan(wave, axes=(0, 1))
    whole = (1, side, side)
    kev = [15.0 + index for index in range(energies)]
    chirp = -1j * math.pi * HC_KEV_M * 0.05 * cupy.fft.fftfreq(side, 0.25e-6) ** 2
    lines = [(cupy.exp(chirp / energy) / side).astype(cupy.complex64) for energy in kev]

    def transmit(energy: float) -> None:
        half_turns = 2e-6 * energy / HC_KEV_M
        constants = (
            math.pi * half_turns * 1e-9,
            half_turns * 1e-6,
            math.pi * half_turns * 1e-8,
            half_turns * 2e-6,
        )
        launch("transmit", whole, maps[0], maps[1], wave, *constants, side)

    def work() -> None:
        for energy, line in zip(kev, lines, strict=True):
            transmit(energy)
            plan.fft(wave, wave, cufft.CUFFT_FORWARD)
            launch("propagate", whole, wave, line, side)
            plan.fft(wave, wave, cufft.CUFFT_INVERSE)
            launch("detect", whole, wave, total, 1 / energies, side)
        cupy.cuda.Device().synchronize()

    time = median_us(work, energies, 9)
    found = wave.copy()
    transmit(kev[-1])
    require_close(
        found, phaseline.propagate(wave, energy=f"{kev[-1]} keV", distance="5 cm", pixel_size="0.25 um")
    )
    return time


def times_us() -> dict[str, float]:
    times = {name: best_retrieval_us(name) for name in RETRIEVALS}
    times |= {name: formation_us(*sizes) for name, sizes in FORMATIONS.items()}
    cupy.get_default_memory_pool().free_all_blocks()
    return times


if __name__ == "__main__":
    for workload, us in times_us().items():
        print(f"{workload}: {us:.1f} µs")
