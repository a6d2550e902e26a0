#!/usr/bin/env python3
"""Assembles the modules that have been built with NVIDIA's ptxas, for the oldest supported card and for a later one.

It takes every module, or every Nth if given N.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PTXAS = ROOT / ".tools/cuda/bin/ptxas"
HEADER = ".version 7.8\n.target sm_{}\n.address_size 64\n.extern .shared .align 16 .b8 rolling_shared[];\n"


def parts(module: Path) -> dict[str, str]:
    """The text of each of a module's parts, by name. The first has none."""
    first, *named = (module / "module.ptx").read_text().split("\0")
    return {"": first} | {name: text for name, _, text in (part.partition("\n") for part in named)}


def assemble(module: Path, runtime: Path) -> None:
    routines = {name: text for name, text in parts(runtime).items() if module == runtime or ".entry" not in text}
    own = "" if module == runtime else "".join(parts(module).values())
    # Between them, the two variants have each fact set and clear.
    for target, card, suffix, variant in [(75, "sm_75", "", 0), (80, "sm_90", "_sm80", 255)]:
        chosen = "".join(routines.get(name + suffix, routines[name]) for name in routines if "_sm80" not in name)
        with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
            file.write(HEADER.format(target) + chosen + own.replace("ROLLING_VARIANT", str(variant)))
            file.flush()
            subprocess.run([PTXAS, "-O0", "-arch", card, "-o", os.devnull, file.name], check=True)


def main() -> None:
    if not PTXAS.exists():
        install = ["micromamba", "create", "-qy", "-p", str(PTXAS.parents[1]), "-c", "conda-forge", "--no-deps"]
        subprocess.run([*install, "cuda-nvcc-tools=13.0"], check=True)
    built = sorted(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).glob("rolling/module-*"))
    if not built:
        sys.exit("No PTX has been built; run `make test` first.")
    # The cache may also hold modules from earlier versions of the engine.
    runtime = max((module for module in built if not (module / "source.rs").exists()), key=os.path.getmtime)
    current = [module for module in built if (module / "built-with").read_text() == (runtime / "built-with").read_text()]
    modules = {runtime, *current[:: int(sys.argv[1]) if sys.argv[1:] else 1]}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda module: assemble(module, runtime), modules))
    print(f"ptxas accepts {len(modules)} modules.")


if __name__ == "__main__":
    main()
