"""Each filter step beside SciPy and OpenCV, and adaptive smoothing as one would write it in NumPy or CuPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import peers
import phaseline
import scipy.fft
from scipy import ndimage

SIDE = 2048
ADAPTIVE = "adaptive:threshold=10,max-radius=32"
Work = Callable[[], object]


def summed_areas(xp: Any, image: Any) -> Any:
    table = xp.zeros((image.shape[0] + 1, image.shape[1] + 1))
    table[1:, 1:] = image.cumsum(1, dtype=xp.float64).cumsum(0)
    return table


def adaptive_with_arrays(xp: Any, image: Any, threshold: float, largest: int) -> Any:
    """It searches the radius by halves, with whole-array operations."""
    height, width = image.shape
    y, x = xp.arange(height, dtype=xp.int32)[:, None], xp.arange(width, dtype=xp.int32)[None, :]

    def square(radius: Any) -> tuple[Any, Any, Any, Any]:
        top, bottom = xp.maximum(y - radius, 0), xp.minimum(y + radius + 1, height)
        left, right = xp.maximum(x - radius, 0), xp.minimum(x + radius + 1, width)
        return top, bottom, left, right

    def total(table: Any, top: Any, bottom: Any, left: Any, right: Any) -> Any:
        return table[bottom, right] - table[bottom, left] - table[top, right] + table[top, left]

    table = summed_areas(xp, image)
    low, high = xp.zeros(image.shape, xp.int32), xp.full(image.shape, largest, xp.int32)
    for _ in range((largest - 1).bit_length()):
        middle = (low + high + 1) // 2
        holds = total(table, *square(middle)) >= threshold
        low, high = xp.where(holds, low, middle), xp.where(holds, middle, high)
    top, bottom, left, right = square(high)
    share = 1 / ((bottom - top) * (right - left))
    marks = xp.zeros(table.shape)
    for rows, columns, sign in ((top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1)):
        xp.add.at(marks, (rows, columns), sign * share)
    coverage = marks.cumsum(1).cumsum(0)[:-1, :-1]
    return (total(summed_areas(xp, image / coverage), top, bottom, left, right) * share).astype(xp.float32)


def adaptive_with_kernels(image: Any, threshold: float, largest: int) -> Any:
    """The same with CuPy's cumsum, and a fused kernel of its own for each other stage."""
    import cupy

    corners = """
        const int y = i / w, x = i % w;
        int top, bottom, left, right;
        auto square = [&](int r) { top = max(y - r, 0) * (w + 1); bottom = min(y + r + 1, h) * (w + 1);
                                   left = max(x - r, 0); right = min(x + r + 1, w); };
        auto total = [&] { return t[bottom + right] - t[bottom + left] - t[top + right] + t[top + left]; };
        auto share = [&] { return 1.0 / ((bottom - top) / (w + 1) * (right - left)); };
    """
    choose = """
        for (r = 1; square(r), r < largest && total() < threshold;) ++r;
        atomicAdd(&marks[top + left], share()); atomicAdd(&marks[top + right], -share());
        atomicAdd(&marks[bottom + left], -share()); atomicAdd(&marks[bottom + right], share());
    """
    sizes = "raw float64 t, int32 h, int32 w"
    table = summed_areas(cupy, image)
    radii, marks = cupy.empty(image.shape, cupy.int32), cupy.zeros(table.shape)
    search = cupy.ElementwiseKernel(
        f"{sizes}, float64 threshold, int32 largest", "int32 r, raw float64 marks", corners + choose
    )
    search(table, *image.shape, threshold, largest, radii, marks)
    table = summed_areas(cupy, image / marks.cumsum(1).cumsum(0)[:-1, :-1])
    mean = cupy.ElementwiseKernel(
        f"{sizes}, int32 r", "float32 out", corners + "square(r); out = total() * share();"
    )
    return mean(table, *image.shape, radii)


def cupy_adaptive(fused: bool) -> float:
    """Microseconds for F1's counts. It fails unless it agrees with phaseline."""
    import cupy

    counts = cupy.random.default_rng(1).poisson(0.2, (8192, 8192)).astype(cupy.float32)
    smooth = partial(adaptive_with_kernels if fused else partial(adaptive_with_arrays, cupy), counts, 10, 32)
    ours = phaseline.filter(counts, ADAPTIVE)
    if not float(abs(smooth() - ours).max()) < 1e-4:
        raise ArithmeticError("the results differ")
    return peers.median_us(lambda: (smooth(), cupy.cuda.Device().synchronize()), 1, 5)


def butterworth(image: Any) -> Any:
    padded = np.pad(image, 64, "edge")
    fy, fx = (axis(padded.shape[0]).astype(np.float32) for axis in (scipy.fft.fftfreq, scipy.fft.rfftfreq))
    gain = 1 / (1 + ((np.square(fy)[:, None] + np.square(fx)) / 0.01) ** 2)
    spectrum = scipy.fft.rfft2(padded, workers=peers.THREADS) * gain
    return scipy.fft.irfft2(spectrum, workers=peers.THREADS)[64:-64, 64:-64]


def blend_of_blurs(image: Any, widths: Any) -> Any:
    """SciPy has no such blur; the usual stand-in picks from a few whole-image ones."""
    blurs = [ndimage.gaussian_filter(image, sigma) for sigma in np.linspace(0.5, 2, 4)]
    return np.choose(np.rint((widths - 0.5) * 2).astype(int), blurs)


def compare_steps() -> None:
    import cv2

    cv2.setNumThreads(peers.THREADS)
    random = np.random.default_rng(1)
    image = random.random((SIDE, SIDE), np.float32)
    colour = random.random((SIDE, SIDE, 3), np.float32)
    counts = random.poisson(0.2, image.shape).astype(np.float32)
    widths = 0.5 + 1.5 * np.broadcast_to(np.linspace(0, 1, SIDE), image.shape)
    kernel = random.random((5, 5), np.float32)
    weights = np.array([0.2126, 0.7152, 0.0722], np.float32)
    blur = partial(ndimage.gaussian_filter, image, mode="nearest")
    box = partial(ndimage.uniform_filter, image)
    maximum = partial(ndimage.maximum_filter, image)
    rows: list[tuple[Any, Any, Work, Work | None]] = [
        ("gaussian:sigma=1.5", image, lambda: blur(1.5), lambda: cv2.GaussianBlur(image, (13, 13), 1.5)),
        ("gaussian:sigma=50", image, lambda: blur(50), lambda: cv2.GaussianBlur(image, (401, 401), 50)),
        ({"variable-blur": {"map": widths}}, image, lambda: blend_of_blurs(image, widths), None),
        ("box:radius=3", image, lambda: box(7), lambda: cv2.blur(image, (7, 7))),
        ("box:radius=40", image, lambda: box(81), lambda: cv2.blur(image, (81, 81))),
        (
            {"convolve": {"kernel": kernel}},
            image,
            lambda: ndimage.convolve(image, kernel),
            lambda: cv2.filter2D(image, -1, kernel),
        ),
        ("gray", colour, lambda: colour @ weights, lambda: cv2.transform(colour, weights[None])),
        ("channel:index=1", colour, lambda: colour[..., 1].copy(), lambda: cv2.extractChannel(colour, 1)),
        ("flip", image, lambda: image[:, ::-1].copy(), lambda: cv2.flip(image, 1)),
        ("max-pool:size=6,stride=5", image, lambda: maximum(6)[3:-2:5, 3:-2:5].copy(), None),
        ("median:size=3", image, lambda: ndimage.median_filter(image, 3), lambda: cv2.medianBlur(image, 3)),
        ("median:size=7", image, lambda: ndimage.median_filter(image, 7), None),
        ("unsharp:sigma=2", image, lambda: 2 * image - blur(2), None),
        ("butterworth:cutoff=0.1", image, lambda: butterworth(image), None),
        (
            "rescale:factor=0.7",
            image,
            lambda: ndimage.zoom(image, 0.7, order=1),
            lambda: cv2.resize(image, None, fx=0.7, fy=0.7),
        ),
        ("stretch", image, lambda: (image - image.min()) / np.ptp(image), None),
        ("pad:margin=100", image, lambda: np.pad(image, 100, "edge"), None),
        ("crop:size=1900,x=9,y=9", image, lambda: image[9:1909, 9:1909].copy(), None),
        ("bin:factor=4", image, lambda: image.reshape(-1, 4, SIDE // 4, 4).mean((1, 3)), None),
        ("decimate:factor=4", image, lambda: blur(1.7).reshape(-1, 4, SIDE // 4, 4).mean((1, 3)), None),
        (ADAPTIVE, counts, lambda: adaptive_with_arrays(np, counts, 10, 32), None),
    ]
    print("\n| step | ms | SciPy or NumPy, ms | ratio | OpenCV, ms |\n| --- | ---: | ---: | ---: | ---: |")
    for step, given, scipy_work, opencv_work in rows:
        prepared = phaseline.Filter(step, color=given is colour, device="cpu")
        ours = peers.median_us(partial(prepared, given), 1000, 15)
        theirs = peers.median_us(scipy_work, 1000, 15 if ours < 10 else 3)
        opencv = f"{peers.median_us(opencv_work, 1000, 5):.1f}" if opencv_work else ""
        name = step if isinstance(step, str) else next(iter(step))
        print(f"| `{name}` | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} | {opencv} |", flush=True)
