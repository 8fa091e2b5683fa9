"""Ranks and shards give what one process does."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import phaseline
import pytest
from support import (
    BEAM,
    BUILD,
    DEVICE,
    PROGRAM,
    ROOT,
    experiment,
    finish,
    noise,
    start,
    succeed,
    wait_for,
    write_experiment,
    write_tiff,
)

needs_mpi = pytest.mark.skipif(
    not (shutil.which("mpirun") and (BUILD / "lib/phaseline/mpi.so").exists()), reason="there is no MPI"
)
JOBS = {
    "simulate": "simulate scan.yaml -o {}/out",
    "simulate nxtomo": "simulate scan.yaml -o {}/out --format nxtomo --save slices"
    " --set detector.distance=[3cm,6cm]",
    "retrieve folder": f"retrieve frames -o {{}}/out/ {BEAM}",
    "retrieve tiff": f"retrieve frames -o {{}}/out.tif {BEAM}",
    "retrieve dxchange": f"retrieve frames -o {{}}/out.h5 --format dxchange --angles 180deg {BEAM}",
    "filter": "filter sizes -o {0}/a/ --step median --branch {0}/b/ --step adaptive --preview {0}/all.png",
    "validate": "validate scan.yaml -o {}/out --sweep detector.distance=2cm,5cm"
    " --sweep retrieval.delta_beta=900,1400",
}


@pytest.fixture(autouse=True)
def _inputs(_in_an_empty_folder):
    bead = {"shape": "sphere", "radius": "6 um", "position": {"x": "5 um"}, "material": "PMMA"}
    write_experiment(
        "scan.yaml",
        {**experiment([bead], width=32, height=24, photons=1000), "scan": {"projections": 7, "flats": 2}},
    )
    for i in range(8):
        write_tiff(f"frames/f_{i}.tif", noise(20, 24, seed=i))
        write_tiff(f"sizes/f_{i}.tif", noise(10 + 9 * i, 30, seed=i))


def contents(folder):
    """HDF5 files hold the time at which they were made, so their frames stand for them."""
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    assert files
    return {
        path.relative_to(folder): phaseline.read(path).tobytes()
        if path.suffix in (".h5", ".nx")
        else path.read_bytes()
        for path in files
    }


@needs_mpi
@pytest.mark.parametrize(("job", "ranks"), [(job, 2 + i % 2) for i, job in enumerate(JOBS)])
def test_ranks_write_what_one_process_does(job, ranks):
    alone = succeed(JOBS[job].format("one"))
    together = succeed(JOBS[job].format("many") + " --timings", ranks)
    assert contents("many") == contents("one")
    assert len(together["timings_by_rank"]) == together["ranks"] == ranks
    assert all({"write", "retrieve"} & set(stages) for stages in together["timings_by_rank"])
    for key in ("min", "max", "frames_made", "points_made", "rmse_um", "warnings"):
        assert together.get(key) == alone.get(key)


@pytest.mark.parametrize("job", JOBS)
def test_shards_write_what_one_process_does(job):
    succeed(JOBS[job].format("one"))
    assert not succeed(JOBS[job].format("many") + " --shard 1/3")["complete"]
    assert all(path.name.endswith(".partial") for path in Path("many").iterdir())
    at_once = [start(JOBS[job].format("many") + f" --shard {i}/3 --json") for i in (0, 2)]
    assert sorted(json.loads(finish(shard)[0])["complete"] for shard in at_once) == [False, True]
    assert contents("many") == contents("one")


@needs_mpi
def test_a_failing_rank_ends_the_job_and_others_resume_it():
    line = JOBS["retrieve tiff"]
    succeed(line.format("one"))
    # Frame 5 gets a compression that its bytes do not have, under the same size and time.
    victim = Path("frames/f_5.tif")
    good, stamp = victim.read_bytes(), victim.stat()

    def rewrite(data):
        victim.write_bytes(data)
        os.utime(victim, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))

    rewrite(good[:54] + b"\x08" + good[55:])
    _, err = finish(start(line.format("many"), 3), 2)
    assert err.count("error:") == 1 and "rank 2" in err and "f_5.tif" in err
    rewrite(good)
    assert 0 < succeed(line.format("many") + " --resume", 2)["frames_resumed"] < 8
    assert contents("many") == contents("one")


@needs_mpi
def test_bad_input_is_reported_once():
    _, err = finish(start("simulate scan.yaml -o out --set detector.widht=3", 3), 2)
    assert err.count("did you mean") == 1
    assert not list(Path().glob("out*"))


@needs_mpi
def test_one_process_finishes_a_job_that_was_killed():
    line = "simulate scan.yaml --set scan.projections=1500"
    line += " --set simulation.supersampling=2 --format nxtomo -o {}/out"
    job = start(line.format("many"), 2)
    journal = Path("many/out.partial/done")
    wait_for(lambda: journal.exists() and b"1" in journal.read_bytes())
    ranks = subprocess.run(["pgrep", "-P", str(job.pid)], capture_output=True, check=True).stdout.split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    job.communicate(timeout=60)
    assert job.returncode != 0
    assert succeed(line.format("many") + " --resume")["frames_resumed"] > 0
    succeed(line.format("one"))
    assert contents("many") == contents("one")


def test_a_plain_run_loads_no_mpi():
    loaded = subprocess.run(
        [PROGRAM, "info"], env={**os.environ, "LD_DEBUG": "files"}, capture_output=True, text=True, check=True
    ).stderr
    assert "libc.so" in loaded and "libmpi" not in loaded


@pytest.mark.parametrize("array", [False, True])
def test_the_slurm_script(array):
    """This srun has no PMIx, so its tasks work as shards."""
    Path("srun").write_text(
        "#!/bin/bash\nwhile [[ $1 == --* ]]; do shift; done\n"
        'for i in 0 1; do SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=$i "$@" & done\nwait\n'
    )
    Path("srun").chmod(0o755)
    slurm = {"PATH": f"{Path.cwd()}:{BUILD / 'bin'}:{os.environ['PATH']}", "SLURM_CPUS_PER_TASK": "1"}
    tasks = [
        {"SLURM_ARRAY_TASK_ID": str(i), "SLURM_ARRAY_TASK_MIN": "4", "SLURM_ARRAY_TASK_COUNT": "2"}
        for i in (4, 5)
    ]
    for task in tasks if array else [{}]:
        command = [
            "bash",
            ROOT / "scripts/slurm.sh",
            *JOBS["simulate"].format("many").split(),
            "--device",
            DEVICE,
        ]
        assert (
            "shard"
            in subprocess.run(
                command, env={**os.environ, **slurm, **task}, check=True, capture_output=True, text=True
            ).stdout
        )
    succeed(JOBS["simulate"].format("one"))
    assert contents("many") == contents("one")
