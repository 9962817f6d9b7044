"""`warpwise profile` on launches that are too large or too many to watch."""

import pytest
from conftest import ROOT, Shell

PROGRAM = ROOT / "tools/profile/large.cu"
# Neither size is a multiple of the block's, so the grids have partly idle edges.
LARGE = ("--", "naive", "730")
CLUSTERED = ("--", "clustered", "730")
REPEATED = ("--", "relax", "250", "400")


@pytest.mark.parametrize("arguments", [LARGE, CLUSTERED, REPEATED], ids=["blocks", "clusters", "launches"])
def test_a_sample_is_labelled_repeatable_and_close(lasting_shell: Shell, arguments: tuple[str, ...]) -> None:
    done, report = lasting_shell.profile("--threads", "3", PROGRAM, *arguments)
    whole, exact_report = lasting_shell.profile("--exact", PROGRAM, *arguments)
    [sampled], [exact] = report["kernels"], exact_report["kernels"]
    assert done.stdout == whole.stdout != ""
    assert (sampled["sampled"], exact["sampled"], sampled["doubts"]) == (True, False, [])
    assert "Scaled up from a sample" in done.stderr and "sample" not in whole.stderr
    assert sampled["coverage"]["watched_blocks"] < 0.5 * sampled["coverage"]["blocks"]
    assert sampled["launches"] == exact["launches"]
    assert sampled["metrics"] == pytest.approx(exact["metrics"], rel=0.02)
    assert lasting_shell.profile("--threads", "1", PROGRAM, *arguments)[1]["kernels"] == [sampled]

    lasting_shell.write("earlier.json", (lasting_shell.folder / "report.json").read_bytes())
    against = lasting_shell.call("profile", "--baseline", "earlier.json", "--max-regression", "0", PROGRAM, *arguments)
    assert (against.returncode, "nothing has changed" in against.stderr) == (0, True)


def test_a_small_launch_is_exact(lasting_shell: Shell) -> None:
    report = lasting_shell.profile(PROGRAM, "--", "mandelbrot", "200", "3")[1]
    assert report == lasting_shell.profile("--exact", PROGRAM, "--", "mandelbrot", "200", "3")[1]


def test_a_sample_of_unlike_blocks_is_unsure(lasting_shell: Shell) -> None:
    done, report = lasting_shell.profile(PROGRAM, "--", "mandelbrot", "1200")
    assert report["kernels"][0]["doubts"] == ["uneven-sample"]
    assert "The estimate for mandelbrot is unsure" in done.stderr
