#!/usr/bin/env python3
"""Runs the tests in a folder on a GPU, and some of them under compute-sanitizer.

The folder comes from `make gpu-tests` or `scripts/check-generated`. Most of the time goes to the driver's compiler,
which works on one kernel at a time in each process, so the tests are spread over a process for each core.
"""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# These count the card's free memory, so nothing may run beside them.
ALONE = re.compile("a_hundred_threads|memory_works_without_a_pool")

# These take longest, so they start first.
SLOW = re.compile("rows_past|racecheck|pytest|windows |hard|reductions ")

# The process tests are about the CPU alone.
SKIPPED = re.compile("^process ")

# Racecheck is too slow for anything but a few small launches.
SANITIZED = {
    "memcheck": re.compile(
        r"each_kernel|a_full_gpu|early::|launches::|meaning::|faults::|^arrow (?!the_cpu)"
        r"|test_seed_\d*0$|ordinary::test_[a-d]|^tables (?!ranks::(floats|integers))"
    ),
    "racecheck": re.compile("each_kernel|ranks::(groups|nan)"),
}


@dataclass
class Job:
    name: str
    command: list[str]
    # What the output must have, so that a run of no tests fails.
    success: str


def rust_jobs(program: Path) -> list[Job]:
    listing = subprocess.run([program, "--list"], capture_output=True, text=True, check=True).stdout
    jobs = []
    for test in re.findall(r"^(\S+): test$", listing, re.MULTILINE):
        name, command = f"{program.name} {test}", [str(program), "--exact", test, "--include-ignored"]
        jobs.append(Job(name, command, " 1 passed"))
        for tool, wanted in SANITIZED.items():
            if wanted.search(name):
                sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
                jobs.append(Job(f"{tool} {name}", sanitizer + command, " 1 passed"))
    return [job for job in jobs if not SKIPPED.search(job.name)]


def python_jobs() -> list[Job]:
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "rolling-python/tests/test_gpu.py", "-k"]
    parts = ["CuPy", "Torch", "not CuPy and not Torch"]
    return [Job(f"pytest {part}", [*pytest, part], " passed") for part in parts]


def passes(job: Job, folder: Path) -> bool:
    environment = os.environ | {"ROLLING_DEVICE": "gpu", "PYTHONPATH": str(folder), "RAYON_NUM_THREADS": "4"}
    # The processes share the driver's cache of compiled kernels, whose default size is too small for them all.
    environment.setdefault("CUDA_CACHE_MAXSIZE", str(4 << 30))
    start = time.monotonic()
    done = subprocess.run(job.command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    passed = done.returncode == 0 and job.success in done.stdout
    print(f"{'ok' if passed else 'FAILED'} {time.monotonic() - start:5.1f} s  {job.name}", flush=True)
    if not passed:
        print(done.stdout[-4000:], done.stderr[-2000:], flush=True)
    return passed


def main() -> int:
    folder, start = Path(sys.argv[1]).resolve(), time.monotonic()
    jobs = [job for program in sorted(folder.iterdir()) if program.is_file() for job in rust_jobs(program)]
    jobs += python_jobs() if (folder / "rolling_udf").exists() else []
    together = sorted((job for job in jobs if not ALONE.search(job.name)), key=lambda job: not SLOW.search(job.name))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda job: passes(job, folder), together))
    results += [passes(job, folder) for job in jobs if ALONE.search(job.name)]
    print(f"{results.count(True)} passed, {results.count(False)} failed, in {time.monotonic() - start:.0f} s")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
