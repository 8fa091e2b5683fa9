import json
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import phaseline
import pytest
from support import BEAM, DEVICE, finish, noise, refused, start, succeed, tiff_bytes, wait_for, write_tiff


def write_slowly(path, data, manner):
    """Every pause is longer than the settling time, so only the file's own state can hold the watch back."""
    pieces = [(start, data[start : start + 1500]) for start in range(0, len(data), 1500)]
    if manner == "reopened":
        for _, piece in pieces:
            with open(path, "ab") as file:
                file.write(piece)
            time.sleep(0.08)
        return
    with open(path, "wb", buffering=0) as file:
        if manner == "prefilled":
            file.write(data[:128].ljust(len(data), b"\0"))
        for offset, piece in pieces:
            time.sleep(0.08)
            file.seek(offset)
            file.write(piece)


def test_frames_written_in_pieces_each_come_out_once():
    frames = [noise(30, 41, seed=i) for i in range(7)]
    write_tiff("in/f_0.tif", frames[0])
    watch = start("filter --watch in -o out/ --step flip --settle 20ms --json")
    wait_for(Path("out/f_0.tif").exists)
    wait_for(Path("out/preview.png").exists)
    first_preview = Path("out/preview.png").read_bytes()
    for i in range(1, 7):
        write_slowly(f"in/f_{i}.tif", tiff_bytes(frames[i]), ("reopened", "held open", "prefilled")[i % 3])
    Path("in/cut.tif").write_bytes(tiff_bytes(frames[0])[:999])
    write_tiff("in/z_last.tif", frames[0] + 1)
    wait_for(Path("out/z_last.tif").exists)
    watch.send_signal(signal.SIGINT)
    summary = json.loads(finish(watch)[0])
    assert summary["frames"] == 8
    assert len(summary["warnings"]) == 1 and "cut.tif" in summary["warnings"][0]
    assert len(list(Path("out").glob("*.tif"))) == 8
    for i, frame in enumerate(frames):
        assert (phaseline.read(f"out/f_{i}.tif")[0] == frame[:, ::-1]).all()
    assert Path("out/preview.png").read_bytes() != first_preview


def test_a_watch_goes_on_where_it_stopped():
    frames = [write_tiff(f"in/f_{i}.tif", noise(20, 24, seed=i)) for i in range(12)]
    write_tiff("flat.tif", noise(20, 24, seed=99))
    line = f"retrieve --watch in -o out/ --flats flat.tif {BEAM}"
    assert succeed(f"{line} --stop-after 5")["frames"] == 5
    assert "--resume" in refused(line)
    assert "other parameters" in refused(f"{line} --resume --padding reflect")
    assert succeed(f"{line} --resume --idle-timeout 1s")["frames"] == len(frames) - 5
    succeed(f"retrieve in -o whole.tif --flats flat.tif {BEAM}")
    assert (phaseline.read("out") == phaseline.read("whole.tif")).all()


def test_raw_frames_go_through_pipes():
    frames = np.random.default_rng(1).integers(0, 256, (9, 50, 70, 3), np.uint8)
    out, err = finish(
        start("filter - --raw 70x50:rgb24 -o - --step gray --dtype uint8 --json", stdin=subprocess.PIPE),
        given=frames.tobytes(),
    )
    assert out == phaseline.filter(frames, "gray", color=True, dtype="uint8", device=DEVICE).tobytes()
    assert json.loads(err.splitlines()[-1])["frames"] == 9

    images = noise(3, 20, 24)
    out, err = finish(
        start(f"retrieve - --raw 24x20:float32 -o - {BEAM}", stdin=subprocess.PIPE),
        2,
        images.tobytes() + b"more",
    )
    expected = phaseline.retrieve(
        images, energy="15keV", distance="5cm", pixel_size="1um", material="PMMA", device=DEVICE
    )
    assert out == expected.tobytes()
    assert "4 bytes into frame 3" in err


def test_a_reader_that_goes_away_ends_the_run():
    with open("/dev/zero", "rb") as endless:
        process = start("filter - --raw 64x64:uint8 -o -", stdin=endless)
    process.stdout.read(100_000)
    process.stdout.close()
    assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("filter - -o out/", "--raw"),
        ("filter --watch in -o out/ --settle 100", "no unit"),
        ("filter --watch in -o out/ --preview in/p.png", "among the inputs"),
        ("filter - --raw 10:uint8 -o out/", "WIDTHxHEIGHT"),
        ("filter --watch absent -o out/", "not a folder"),
        ("filter --watch in -o in/", "is watched"),
        ("filter --watch in -o x.tif", "go to a folder"),
        ("retrieve --watch in -o out/ --energy 9keV", "distance"),
    ],
)
def test_bad_requests_are_refused_at_once(line, message):
    Path("in").mkdir()
    assert message in refused(line)


def test_a_resumed_watch_trusts_only_its_own_frames():
    for name in ("in/f_0.tif", "in/f_1.tif", "other/f_0.tif"):
        write_tiff(name, noise(9, 9))
    succeed("filter --watch in -o out/ --step box --stop-after 2")
    succeed("filter --watch in -o out/ --step flip --stop-after 1 --overwrite")
    assert "another folder" in refused("filter --watch other -o out/ --step flip --resume")
    assert succeed("filter --watch in -o out/ --step flip --resume --idle-timeout 1s")["frames"] == 1
    assert (phaseline.read("out") == phaseline.read("in")[..., ::-1]).all()


def test_flats_are_never_replaced_and_a_stray_file_is_left_out():
    for name in ("in/f_0.tif", "flats/f_0.tif"):
        write_tiff(name, noise(9, 9))
    write_tiff("in/align.tif", noise(5, 5))
    for source in ("--watch in", "in/f_0.tif"):
        assert "holds the input" in refused(f"retrieve {source} --flats flats -o flats/ --overwrite {BEAM}")
    summary = succeed(f"retrieve --watch in --flats flats -o out/ --stop-after 2 {BEAM}")
    assert (summary["frames"], summary["frames_left_out"]) == (1, 1)
