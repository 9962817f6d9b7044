"""Python packages that use the driver API. The first run installs them into the build folder."""

import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, NVCC, Shell

CLIENTS = Path(__file__).parent / "clients"
PACKAGES = ["cuda-bindings==13.0.3", "tinygrad==0.14.0", "numpy", "nvidia-cuda-nvrtc==13.0.*"]


@pytest.fixture(scope="module")
def variables() -> dict[str, str]:
    folder = BUILD / "clients"
    if not folder.exists():
        options = ["--quiet", "--no-compile", "--target", folder]
        subprocess.run(["python3", "-m", "pip", "install", *options, *PACKAGES], check=True)
    return {"PYTHONPATH": str(folder), "NVRTC_PATH": str(folder / "nvidia/cu13/lib/libnvrtc.so.13")}


@pytest.mark.parametrize("image", ["PTX", "CUBIN"])
def test_cuda_bindings(shell: Shell, variables: dict[str, str], image: str) -> None:
    assert shell.output("python3", CLIENTS / "bindings.py", image, **variables) == "[0.0, 1.0, 4.0, 9.0, 16.0]\n"


def test_a_cubin_runs_from_its_copy_of_the_ptx(shell: Shell) -> None:
    shell.write("a.cu", '__device__ int word = 6; extern "C" __global__ void times(int n) { word *= n; }')
    shell.plain(NVCC, "-arch=sm_90", "-lineinfo", "-cubin", "a.cu")
    load = ["python3", CLIENTS / "cubin.py"]
    assert shell.output(*load, "a.cubin") == "42\n"
    whole = (shell.folder / "a.cubin").read_bytes()
    shell.write("short.cubin", whole[: len(whole) // 2])
    assert shell.output(*load, "short.cubin") == "error 200\n"
    shell.write("bare.cubin", whole.replace(b".nv_debug_ptx_txt", b".nv_something_new"))
    assert "-lineinfo" in shell.refusal("run", *load, "bare.cubin")


def test_tinygrad(shell: Shell, variables: dict[str, str]) -> None:
    assert shell.output("python3", CLIENTS / "tensors.py", DEV="CUDA", CACHELEVEL="0", **variables) == "CUDA\n"
