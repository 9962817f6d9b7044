#!/usr/bin/env python3
"""Gives the CPU time of an input ten times as large over that of a small one. Arguments name shapes; none means all."""

import subprocess
import sys
from pathlib import Path
from statistics import median

BUILD = Path(__file__).resolve().parents[2] / "build"
SCALE = BUILD / "tools/scale"
VERBS = (["run", "--on", "cpu"], ["check"], ["profile"])


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def seconds(verb: list[str], shape: str, factor: int) -> float:
    return float(output_of(BUILD / "bin/warpwise", *verb, "--threads", "1", SCALE, shape, str(factor)))


def growth(verb: list[str], shape: str) -> str:
    small, large = median(seconds(verb, shape, 1) for _ in range(3)), seconds(verb, shape, 10)
    return f"{large / small:.0f}x, to {large:.2f} s"


def main() -> None:
    print("| What grows tenfold | `run` | `check` | `profile` |\n| --- | --- | --- | --- |")
    for shape in sys.argv[1:] or output_of(SCALE).splitlines():
        print(f"| {shape} | {' | '.join(growth(verb, shape) for verb in VERBS)} |", flush=True)


if __name__ == "__main__":
    main()
