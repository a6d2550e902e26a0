"""The engine within its process: forks, Ctrl-C and a lack of memory. Each test has a process of its own."""

import subprocess
import sys
import textwrap

import pytest


def run(script):
    preamble = "import numpy as np\nimport rolling_udf\n"
    done = subprocess.run(
        [sys.executable, "-c", preamble + textwrap.dedent(script)], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_forked_worker_can_repeat_a_parallel_call():
    printed = run("""
        import multiprocessing

        def last(rows):
            return rolling_udf.sum(np.ones(rows), window=20, device="cpu")[-1]

        print(last(70_000))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map_async(last, [70_000] * 2).get(120))
    """)
    assert printed == ["20.0"] * 3


@pytest.mark.parametrize("keywords", ["window='expanding'", "window=2001", "window=2001, by=keys"])
def test_ctrl_c_ends_a_long_call_and_leaves_the_library_usable(keywords):
    # Python would raise after the call in any case, so the work done is compared with that for a tenth of the rows.
    printed = run(f"""
        import signal
        import time

        x, keys = np.random.default_rng(1).random(20_000_000), np.arange(20_000_000) % 1000
        start = time.process_time()
        rolling_udf.median(x[:2_000_000], device="cpu", {keywords.replace("=keys", "=keys[:2_000_000]")})
        tenth = time.process_time() - start

        signal.signal(signal.SIGPROF, signal.default_int_handler)
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, tenth / 2)
        try:
            rolling_udf.median(x, device="cpu", {keywords})
        except KeyboardInterrupt:
            print(time.process_time() - start < 5 * tenth)
        print(rolling_udf.median(np.arange(70_001.0), window="expanding", device="cpu")[-1])
    """)
    assert printed == ["True", "35000.0"]


def test_a_lack_of_memory_raises_memory_error():
    printed = run("""
        import resource

        x, keys = np.ones(4_000_000), np.arange(4_000_000) % 1000
        rolling_udf.sum(x[:70_000], window=2, device="cpu")
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (48 << 20), hard))
        try:
            rolling_udf.sum(x, window=2, by=keys, device="cpu")
        except MemoryError:
            print("refused")
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
        print(rolling_udf.sum(x, window=2, by=keys, device="cpu")[-1])
    """)
    assert printed == ["refused", "2.0"]
