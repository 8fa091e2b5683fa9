"""The classes of settings, the keywords, and messages that name them."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import phaseline as pl
import pytest
import yaml
from support import DEVICE, ROOT, experiment, finish, noise, start, write_tiff

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
CONFIGS = sorted((ROOT / "configs").glob("*.yaml"))
BEAM = {"energy": "15 keV", "distance": "5 cm", "pixel_size": "1 um", "device": DEVICE}


def sphere(**changes):
    body = pl.Sphere(**{"radius": "20 um", "material": "PMMA", **changes})
    detector = pl.Detector(distance="5 cm", pixel_size="1 um", width=96, height=80)
    return pl.Experiment(source=pl.Source(energy="15 keV"), sample=[body], detector=detector)


def images_of(given, **keywords):
    return pl.simulate(given, device=DEVICE, **keywords).projections


def test_objects_are_the_dict_of_their_keys():
    assert sphere().to_dict() == experiment() == yaml.safe_load(sphere().to_yaml())
    assert pl.Experiment.from_dict(experiment()) == sphere() != sphere(radius="21 um")
    assert (images_of(sphere()) == images_of(experiment())).all()
    changed = images_of(experiment(), set={"sample.0": pl.Sphere(radius="9 um", material="Al")})
    assert (changed == images_of(sphere(radius="9 um", material="Al"))).all()


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.stem)
def test_each_example_goes_to_objects_and_back(config):
    read = pl.Experiment.from_yaml(config)
    assert isinstance(read.source, pl.Source) and isinstance(read.detector.width, int)
    assert eval(repr(read), vars(pl).copy()) == read
    read.to_yaml("copy.yaml")
    assert pl.Experiment.from_yaml("copy.yaml") == read
    own, copied = (pl.check(file, device="cpu") for file in (config, "copy.yaml"))
    assert own == copied


def test_paths_lead_from_the_file_and_move_with_it():
    write_tiff("first/map.tif", noise(9, 9))
    body = pl.ThicknessMap(file="first/map.tif", unit="um", pixel_size="4 um", material="Cu")
    given = sphere()
    given.sample, given.retrieval = [body], pl.Retrieval(flats=1000, support="auto", total_thickness="1 mm")
    given.validation = pl.Validation(sweep={"sample.0.file": ["first/map.tif"]})
    expected = images_of(given)
    given.to_yaml("first/e.yaml")
    Path("first").rename("second")
    moved = pl.Experiment.from_yaml("second/e.yaml")
    assert moved.sample[0].file == str(Path("second/map.tif").absolute())
    assert moved.validation.sweep == {"sample.0.file": [moved.sample[0].file]}
    assert moved.retrieval == given.retrieval
    assert (images_of(moved) == expected).all()


def test_a_body_may_define_its_material():
    given = sphere(material=pl.Material(name="PMMA", density="0.5 g/cm3"))
    given.sample.append(pl.Sphere(radius="5 um", material="PMMA", position={"x": "35 um"}))
    given.sample.append(pl.Sphere(radius="5 um", material=pl.Material(formula="SiO2", density="2 g/cm3")))
    by_name = given.to_dict() | {"materials": {}}
    for body, name in ((0, "foam"), (2, "glassy")):
        by_name["materials"][name], by_name["sample"][body]["material"] = (
            by_name["sample"][body]["material"],
            name,
        )
    found = pl.simulate(given, device=DEVICE)
    assert list(found.truth) == ["PMMA 2", "PMMA", "SiO2"]
    assert (found.projections == images_of(by_name)).all()
    assert (found.projections == images_of(pl.Experiment.from_yaml(given.to_yaml()))).all()


def test_a_misspelt_key_is_refused():
    with pytest.raises(TypeError, match="radious"):
        pl.Sphere(radious="1 um")
    with pytest.raises(AttributeError):
        sphere().detector.distanse = "1 m"
    with pytest.raises(pl.InputError, match="'widht' in Detector; did you mean 'width'"):
        pl.Experiment.from_yaml("detector: {widht: 3}")
    with pytest.raises(pl.InputError, match="absent.yaml"):
        pl.Experiment.from_yaml("absent.yaml")


def test_a_type_checker_knows_the_keys():
    pytest.importorskip("mypy")
    Path("use.py").write_text(
        "import phaseline as pl\n"
        "body = pl.Sphere(radius='1 um', material=pl.Material(formula='C'), position={'x': '1 um'})\n"
        "images = pl.simulate(pl.Experiment(sample=[body], scan=pl.Scan(projections=3)), device='cpu')\n"
        "unit: str = pl.reconstruct(images, rows=slice(2), remove_stripes=True).unit\n"
        "pl.Detector(width='wide')\n"
        "pl.Source(enrgy='15 keV')\n"
        "pl.Retriever(iterations=0.5)\n"
    )
    said = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "use.py"], capture_output=True, text=True
    )
    assert re.findall(r"^\S+:(\d+): error", said.stdout, re.M) == ["5", "6", "7"], said.stdout


@pytest.mark.parametrize("command", ["simulate", "retrieve", "reconstruct", "validate", "tune", "filter"])
def test_each_flag_is_in_the_signature_and_the_docstring(command):
    flags = set(
        re.findall(r"^ +(?:-\w, ?)?--(?:no-)?([a-z-]+)", finish(start(f"{command} --help"))[0].decode(), re.M)
    )
    for_the_shell = (
        "help batch shard timings quiet json preview watch settle idle-timeout stop-after step branch"
    )
    function = getattr(pl, command)
    for name in (flag.replace("-", "_") for flag in flags - set(for_the_shell.split())):
        assert name in inspect.signature(function).parameters
        assert name in ("output", "dtype") or re.search(rf"^{name} : .*\n +\w", function.__doc__, re.M)
    assert len(flags) > 10 and not re.search(r"\s--[a-z]", function.__doc__)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"pixel_size": "-1 um"}, "pixel_size: must be positive"),
        ({"energy": None}, "give energy='20keV' or spectrum='FILE'"),
        ({"material": None}, "give material='PMMA', or `delta` and `beta`, or `delta_beta`"),
        ({"non_negative": True}, "non_negative: has no effect"),
        ({"output": "in.tif"}, "in.tif"),
        ({"output": "out.tif"}, "overwrite=True replaces it"),
        ({"set": {"detektor.width": 3}}, "set: unknown key"),
        ({"mask": "my --mask.tif"}, "my --mask.tif"),
    ],
)
def test_errors_name_keywords(keywords, words):
    write_tiff("in.tif", noise(9, 9))
    pl.retrieve("in.tif", "out.tif", material="Al", **BEAM)
    with pytest.raises(pl.InputError) as raised:
        pl.retrieve("in.tif", **{**BEAM, "material": "PMMA", **keywords})
    assert words in str(raised.value)


def test_warnings_and_advice_name_keywords():
    flats = np.stack([noise(40, 40, seed=i) * (0.01 if i == 2 else 1) for i in range(4)])
    with pytest.warns(pl.PhaselineWarning, match="screen=False keeps all"):
        pl.retrieve(noise(40, 40), flats=flats, method="none", device=DEVICE)
    assert "method='ctf'" in " ".join(pl.check(experiment(distance="2 m"))["advice"])


def test_the_reference_is_that_of_the_tables():
    pytest.importorskip("torch")
    subprocess.run([sys.executable, ROOT / "scripts/write-reference.py", "new"], check=True)
    for page in ("keys.md", "flags.md", "python.md"):
        assert Path("new", page).read_text() == (ROOT / "docs/reference" / page).read_text(), (
            "run scripts/write-reference.py"
        )


def test_the_conda_recipe_has_the_version_and_the_libraries_of_the_environment():
    recipe = yaml.safe_load((ROOT / "packaging/recipe.yaml").read_text())
    libraries = re.search(r"# Libraries\n(.*?)  # For", (ROOT / "environment.yml").read_text(), re.S)[1]
    assert recipe["context"]["version"] == pl.__version__
    assert all(name in recipe["requirements"]["host"] for name in yaml.safe_load(libraries))
