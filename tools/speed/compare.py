#!/usr/bin/env python3
"""Times workloads.cu on the interpreter and on the JIT. Further arguments go to `warpwise run`."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
WARPWISE = HERE.parents[1] / "build/bin/warpwise"


def measure(engine: str) -> list[list[str]]:
    command: list[str | Path] = [
        WARPWISE,
        "run",
        "--on",
        "cpu",
        "--engine",
        engine,
        *sys.argv[1:],
        HERE / "workloads.cu",
    ]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [line.split() for line in output.splitlines()]


def main() -> None:
    print("| Kernel | Interpreter (s) | JIT (s) | Ratio |\n| --- | --- | --- | --- |")
    for (name, slow, expected), (_, quick, found) in zip(measure("interpreter"), measure("jit"), strict=True):
        if found != expected:
            sys.exit(f"the engines disagree on {name}")
        print(f"| {name} | {float(slow):.3f} | {float(quick):.3f} | {float(slow) / float(quick):.1f} |")


if __name__ == "__main__":
    main()
