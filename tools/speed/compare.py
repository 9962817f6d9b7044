#!/usr/bin/env python3
"""Times the kernels in workloads/ on Warpwise and on the OpenCL runtimes that tests/acceptance/install-peers brings.

It also checks that the interpreter gives the same bits. Arguments name the kernels to run.
"""

import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

WORKLOADS = Path(__file__).resolve().with_name("workloads")
WARPWISE = WORKLOADS.parents[2] / "build/bin/warpwise"
PEERS = Path.home() / ".cache/warpwise-peers"
RUNTIMES = {
    "Intel": {"OCL_ICD_VENDORS": f"{PEERS}/intel/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{PEERS}/intel/lib"},
    "PoCL 3": {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"},
    "PoCL 7": {"OCL_ICD_VENDORS": f"{PEERS}/pocl7/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{PEERS}/pocl7/lib"},
}


class Result(NamedTuple):
    seconds: float
    total: float
    digest: str


def measure(command: list[str | Path], environment: dict[str, str]) -> dict[str, Result]:
    output = subprocess.check_output([*command, *sys.argv[1:]], text=True, cwd=WORKLOADS, env=os.environ | environment)
    rows = map(str.split, output.splitlines())
    return {name: Result(float(seconds), float(total), digest) for name, seconds, total, digest in rows}


def on_warpwise(engine: str) -> dict[str, Result]:
    return measure([WARPWISE, "run", "--on", "cpu", "--engine", engine, "cuda.cu", "--"], {})


def summarise(label: str, ratios: list[float]) -> None:
    if ratios:
        mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
        print(f"{len(ratios)} {label}: geometric mean {mean:.2f}, median {median:.2f}, worst {min(ratios):.2f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        twin = Path(folder, "twin")
        subprocess.run(["g++", "-std=c++17", "-O2", WORKLOADS / "opencl.cpp", "-o", twin, "-lOpenCL"], check=True)
        peers = [measure([twin], environment) for environment in RUNTIMES.values()]
    interpreted = on_warpwise("interpreter")
    print("Kernel", *RUNTIMES, "Interpreter", "Warpwise (ms)", "Speed-up", sep=" | ")
    ratios = {}
    for name, ours in on_warpwise("auto").items():
        theirs = [peer[name] for peer in peers]
        if ours.digest != interpreted[name].digest:
            sys.exit(f"the engines disagree on {name}")
        if not all(math.isclose(ours.total, other.total, rel_tol=1e-3) for other in theirs):
            sys.exit(f"the runtimes disagree on {name}")
        ratios[name] = min(other.seconds for other in theirs) / ours.seconds
        times = (f"{1000 * each.seconds:.2f}" for each in (*theirs, interpreted[name], ours))
        print(name, *times, f"{ratios[name]:.2f}", sep=" | ")
    unseen = re.findall(r"KERNEL\((\w+)\)", (WORKLOADS / "unseen.cl").read_text())
    summarise("tuned", [ratio for name, ratio in ratios.items() if name not in unseen])
    summarise("unseen", [ratio for name, ratio in ratios.items() if name in unseen])


if __name__ == "__main__":
    main()
