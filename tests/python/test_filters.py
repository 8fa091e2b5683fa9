"""Each step against SciPy or a direct sum, and the files that `filter` reads and writes."""

from pathlib import Path

import numpy as np
import phaseline
import pytest
from scipy import ndimage
from support import BEAM, DEVICE, noise, refused, succeed, write_tiff

MODES = {
    "edge": "nearest",
    "reflect": "mirror",
    "symmetric": "reflect",
    "periodic": "wrap",
    "zeros": "constant",
}
# The last has the width and the height at which a GPU takes its fast path.
SHAPES = [(37, 53), (1, 9), (5, 1), (71, 132)]


def run(image, steps, **options):
    return phaseline.filter(image, steps, device=DEVICE, **options)


def agree(image, steps, expected):
    for precision, tolerance in (("single", 3e-6), ("double", 1e-12)):
        result = run(image, steps, precision=precision)
        assert result.shape == expected.shape
        assert np.abs(result - expected).max() <= tolerance * max(np.abs(expected).max(), 1)


def square(image, y, x, radius):
    return image[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]


def each_pixel(shape, value_at):
    return np.array([value_at(y, x) for y, x in np.ndindex(shape)], float).reshape(shape)


@pytest.fixture(params=SHAPES, ids=str)
def image(request):
    return noise(*request.param).astype(float)


@pytest.mark.parametrize("border", MODES)
def test_gaussian(image, border):
    for x, y in ((1.5, 1.5), (0.7, 0.7), (2, 2), (0, 2.5), (45, 30)):
        expected = ndimage.gaussian_filter(image, (y, x), mode=MODES[border])
        agree(image, f"gaussian:sigma-x={x},sigma-y={y},border={border}", expected)
    agree(
        image,
        f"gaussian:sigma=1.5,size=9,border={border}",
        ndimage.gaussian_filter(image, 1.5, mode=MODES[border], radius=4),
    )


@pytest.mark.parametrize("border", MODES)
def test_convolve_and_median(image, border):
    for shape in ((3, 5), (4, 2), (1, 1)):
        kernel = noise(*shape, seed=2).astype(float) - 0.8
        for flip, direct in ((True, ndimage.convolve), (False, ndimage.correlate)):
            agree(
                image,
                {"convolve": {"kernel": kernel, "flip": flip, "border": border}},
                direct(image, kernel, mode=MODES[border]),
            )
    signed = image.astype(np.float32) - np.float32(0.9)
    for height in (3, 7):
        expected = ndimage.median_filter(signed, (height, 5), mode=MODES[border])
        agree(signed, f"median:size=5x{height},border={border}", expected)


def test_named_kernels():
    image = noise(9, 11).astype(float)
    agree(image, "convolve:kernel=sobel-x", ndimage.sobel(image, 1, mode="nearest"))
    agree(image, "convolve:kernel=sobel-y", ndimage.sobel(image, 0, mode="nearest"))
    agree(image, "convolve:kernel=laplacian4", ndimage.laplace(image, mode="nearest"))
    agree(image, "convolve:kernel=sharpen", image - ndimage.laplace(image, mode="nearest"))
    agree(image, "convolve:kernel=laplacian8", 9 * (ndimage.uniform_filter(image, 3, mode="nearest") - image))
    for name, line in (("binomial", [0.25, 0.5, 0.25]), ("diagonal-edge", [1, 0, -1])):
        agree(image, f"convolve:kernel={name}", ndimage.convolve(image, np.outer(line, line), mode="nearest"))


@pytest.mark.parametrize("radius", [0, 3, 11, 500])
def test_box(image, radius):
    agree(
        image,
        f"box:radius={radius}",
        each_pixel(image.shape, lambda y, x: square(image, y, x, radius).mean()),
    )


def test_variable_blur():
    image, widths = noise(15, 19).astype(float), np.random.default_rng(3).integers(0, 13, (15, 19)) / 4
    dy, dx = np.mgrid[-3:4, -3:4]

    def disk(y, x):
        inside = dx**2 + dy**2 <= widths[y, x] ** 2
        return ndimage.correlate(image, inside / inside.sum(), mode="nearest")[y, x]

    gaussian = each_pixel(
        image.shape, lambda y, x: ndimage.gaussian_filter(image, widths[y, x], mode="nearest")[y, x]
    )
    agree(image, {"variable-blur": {"map": widths}}, gaussian)
    agree(
        image,
        {"variable-blur": {"map": 2 * widths, "scale": 0.5, "shape": "disk"}},
        each_pixel(image.shape, disk),
    )


def test_steps_that_move_and_mix():
    image = noise(37, 53).astype(float)
    windows = np.lib.stride_tricks.sliding_window_view(image, (6, 6))
    blocks = image[:36, :52].reshape(12, 3, 13, 4)
    blurred = ndimage.gaussian_filter(image, 1.2, mode="nearest", truncate=5.5)
    agree(image, "max-pool:size=6,stride=5", windows[::5, ::5].max((2, 3)))
    agree(image, ["flip", "crop:x=3,y=2,width=20,height=9"], image[2:11, ::-1][:, 3:23])
    agree(image, "flip:axis=y", image[::-1])
    agree(image, "pad:margin=60,border=symmetric", np.pad(image, 60, "symmetric"))
    agree(image, "pad:size=60x40,x=1,y=2,value=5", np.pad(image, ((2, 1), (1, 6)), constant_values=5))
    agree(image, "bin:factor=4x3,mode=sum", blocks.sum((1, 3)))
    agree(image, "decimate:factor=4x3,sigma=1.2", blurred[:36, :52].reshape(blocks.shape).mean((1, 3)))
    agree(
        image,
        "unsharp:sigma=2,amount=0.5",
        1.5 * image - 0.5 * ndimage.gaussian_filter(image, 2, mode="nearest"),
    )
    agree(image, "stretch:top=3", 3 * (image - image.min()) / np.ptp(image))
    for size in ((20, 31), (80, 101)):
        zoomed = ndimage.zoom(image, np.divide(size, image.shape), order=1, mode="nearest", grid_mode=True)
        agree(image, {"rescale": {"size": size[::-1]}}, zoomed)


def test_butterworth():
    image = noise(37, 53).astype(float)

    def low_pass(values):
        f = np.hypot(*np.meshgrid(*map(np.fft.fftfreq, values.shape), indexing="ij"))
        return np.fft.ifft2(np.fft.fft2(values) / (1 + (f / 0.1) ** 6)).real

    agree(image, "butterworth:cutoff=0.1,order=3,border=periodic", low_pass(image))
    wide = low_pass(np.pad(image, 300, "edge"))[300:-300, 300:-300]
    assert np.abs(run(image, "butterworth:cutoff=0.1,order=3,pass=high") - (image - wide)).max() < 3e-6


@pytest.mark.parametrize(
    ("mean", "offset", "largest"), [(0.2, 0, 5), (0.01, 0, 40), (30, 0, 1), (1, -0.75, 9)]
)
def test_adaptive(mean, offset, largest):
    counts = np.random.default_rng(4).poisson(mean, (23, 31)) + float(offset)
    radii = each_pixel(
        counts.shape,
        lambda y, x: next((r for r in range(1, largest) if square(counts, y, x, r).sum() >= 6), largest),
    ).astype(int)
    coverage = np.zeros(counts.shape)
    for y, x in np.ndindex(counts.shape):
        covered = square(coverage, y, x, radii[y, x])
        covered += 1 / covered.size
    step = f"adaptive:threshold=6,max-radius={largest}"
    agree(
        counts,
        step,
        each_pixel(counts.shape, lambda y, x: square(counts / coverage, y, x, radii[y, x]).mean()),
    )
    assert (run(counts, step + ",output=radius") == radii).all()


def test_one_nan_stays_local_or_is_refused():
    image = noise(300, 300)
    image[0, 0] = np.nan
    for step, reach in (("gaussian:sigma=20", 80), ("box:radius=20", 20)):
        assert np.isnan(run(image, step)).sum() == (reach + 1) ** 2
    for step in ("adaptive", "butterworth:cutoff=0.1"):
        with pytest.raises(phaseline.InputError, match="NaN"):
            run(image, step)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integers_round_to_even_and_saturate(dtype):
    limits = np.iinfo(dtype)
    values = np.array([[0.5, 1.5, 2.4, -1e30, 1e30, np.nan]])
    assert run(values, [], dtype=dtype).tolist() == [[0, 2, 2, limits.min, limits.max, 0]]
    assert run(np.array([[3, 100]], dtype), "flip").tolist() == [[100, 3]]


def test_colour_goes_channel_by_channel():
    colour = noise(2, 9, 11, 4)
    assert np.allclose(run(colour, "gray"), colour[..., :3] @ [0.2126, 0.7152, 0.0722])
    assert (run(colour, "channel:index=2", color=True) == colour[..., 2]).all()
    for step in ("gray", "channel:index=3"):
        assert np.allclose(run(colour, ["flip", step], color=True), run(colour, [step, "flip"], color=True))
    assert np.allclose(
        run(colour, "gaussian:sigma=1", color=True),
        ndimage.gaussian_filter(colour, (0, 1, 1, 0), mode="nearest"),
    )


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_png_in_and_out(mode):
    pillow = pytest.importorskip("PIL.Image")
    random = np.random.default_rng(5)
    pixels = (
        random.integers(0, 65536, (7, 9), "uint16")
        if mode == "I;16"
        else random.integers(0, 256, (7, 9, 4), "uint8")
    )
    picture = (
        pillow.fromarray(pixels) if mode == "I;16" else pillow.fromarray(pixels).convert("RGB").convert(mode)
    )
    picture.save("in.png")
    expected = np.asarray(picture.convert("RGB") if mode == "P" else picture)[:, ::-1]
    succeed("filter in.png -o out.png --step flip --branch out.tif --step flip")
    assert (np.asarray(pillow.open("out.png")) == expected).all()
    assert (phaseline.read("out.tif")[0] == expected).all()
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:-20])
    assert "cut.png is damaged" in refused("filter cut.png -o no.png")


def test_branches_over_files_of_several_sizes():
    images = [write_tiff(f"in/a_{i}.tif", noise(10 + i, 20 - i, seed=i)) for i in range(3)]
    line = "filter in -o same/ --branch small/ --step bin:2"
    line += " --step adaptive:radius-map=radii/ --preview all.png"
    assert succeed(line)["outputs"] == ["same/", "small/", "radii/", "all.png"]
    for i, image in enumerate(images):
        assert (phaseline.read(f"same/a_{i}.tif")[0] == image).all()
        assert (phaseline.read(f"small/a_{i}.tif")[0] == run(image, ["bin:2", "adaptive"])).all()
        assert (
            phaseline.read(f"radii/a_{i}.tif")[0] == run(image, ["bin:2", "adaptive:output=radius"])
        ).all()
    assert phaseline.info("all.png")["width"] > 3 * phaseline.info("same/preview.png")["width"]
    assert succeed(f"{line} --resume")["frames_made"] == 0
    assert "already exists" in refused(line)
    assert "write a folder" in refused("filter in -o one.tif")


def test_binning_records_the_new_pixel_size():
    write_tiff("in.tif", noise(12, 12))
    succeed("retrieve in.tif -o t.tif --energy 15keV --distance 5cm --pixel-size 1um --material PMMA")
    succeed("filter t.tif -o binned.nx --step bin:factor=2x3 --dtype int32")
    assert phaseline.info("binned.nx")["pixel_size_m"] == pytest.approx([2e-6, 3e-6])


def quantity_of(name):
    found = phaseline.info(name)
    return found["quantity"], found["unit"]


@pytest.mark.parametrize(
    ("step", "is_kept"),
    [
        ("gaussian:sigma=1", True),
        ("convolve:sharpen", True),
        ("bin:2", True),
        ("convolve:sobel", False),
        ("bin:2,mode=sum", False),
        ("decimate:2,mode=sum", False),
        ("butterworth:cutoff=0.1,pass=high", False),
        ("adaptive:output=radius", False),
        ("stretch", False),
    ],
)
def test_a_thickness_stays_one_unless_a_step_changes_its_meaning(step, is_kept):
    write_tiff("in.tif", noise(12, 12) / 2)
    succeed(f"retrieve in.tif -o t.tif {BEAM}")
    succeed(f"filter t.tif -o first.nx --step {step}")
    succeed("filter first.nx -o second/ --step flip:x")
    assert quantity_of("second") == (("thickness", "um") if is_kept else ("filtered", ""))


def test_a_stack_of_unlike_quantities_claims_neither():
    write_tiff("in.tif", noise(12, 12))
    succeed(f"retrieve in.tif -o t.tif {BEAM}")
    succeed("filter t.tif in.tif -o both.tif --step flip:x")
    assert quantity_of("both.tif") == ("filtered", "")


@pytest.mark.parametrize(
    "text",
    [
        "0.5 1 2\n3 -4 5\n",
        "# mine\r\n1/2, 1, 2\r\n\r\n3, \u22124, 5 # end",
        "\ufeff0,5;1;2\n3;-4;5;\n",
        "[[.5, 1, 2],\n [3, -4, 5]]",
        '"0,5",1,2\n3,-4,5',
        "0,5\t1\t2\n3\t-4\t5",
    ],
)
def test_kernel_files(text):
    Path("k.txt").write_text(text, newline="")
    image = noise(6, 7).astype(float)
    agree(image, "convolve:kernel=k.txt", ndimage.convolve(image, [[0.5, 1, 2], [3, -4, 5]], mode="nearest"))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("gausian:sigma=1", "did you mean 'gaussian'"),
        ("gaussian:sgima=1", "did you mean 'sigma'"),
        ("gaussian:sigma=-1", "sigma must be from 0"),
        ("gaussian:sigma=1,5", "not KEY=VALUE"),
        ("gaussian:sigma=1,size=4", "must be odd"),
        ("crop:size=99", "does not lie within"),
        ("channel:index=1", "no channel 1"),
        ("convolve:kernel=ragged.txt", "ragged.txt:2"),
        ("convolve:kernel=gap.txt", "an empty cell"),
        ("convolve:kernel=sheet.txt", "#REF!"),
        ("convolve:kernel=absent", "neither a file nor"),
    ],
)
def test_bad_steps_are_refused(step, message):
    write_tiff("in.tif", noise(9, 9))
    Path("ragged.txt").write_text("1 2 3\n4 5\n")
    Path("sheet.txt").write_text("#REF!,2\n3,4\n")
    Path("gap.txt").write_text("1,,3\n4,,6\n")
    assert message in refused(f"filter in.tif -o out.tif --step {step}")


def test_a_shorter_stack_leaves_nothing_of_the_last():
    for frames in (5, 2):
        phaseline.retrieve(
            noise(frames, 9, 9),
            "stack.tif",
            energy="9 keV",
            distance="0 m",
            pixel_size="1 um",
            delta_beta=1,
            overwrite=True,
            device=DEVICE,
        )
        succeed("filter stack.tif -o out/ --step box --overwrite")
    assert phaseline.info("out")["frames"] == 2


def test_stretch_fills_the_output_type_and_png_keeps_the_greatest_depth():
    assert run(noise(5, 5), "stretch", dtype="uint16").max() == 65535
    write_tiff("a.tif", np.full((5, 5), 7, np.uint8))
    write_tiff("b.tif", np.full((5, 5), 999, np.uint16))
    succeed("filter a.tif b.tif -o out/ --format png")
    assert phaseline.read("out/b.png").max() == 999
