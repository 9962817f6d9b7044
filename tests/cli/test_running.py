"""Programs on the virtual GPU: taking over their libraries, and what is said when that cannot be done."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from conftest import BUILD, KERNEL, NVCC, ROOT, Shell


def test_the_example(shell: Shell) -> None:
    output = shell.output("--gpu", "t4", ROOT / "examples/matmul.cu", "--", "50")
    assert "on Tesla T4" in output
    assert "2500 of 2500" in output


def test_ctrl_c_ends_an_endless_kernel(shell: Shell) -> None:
    shell.write(
        "a.cu",
        """#include <cstdio>
        __device__ volatile int stop;
        __global__ void spin() { while (!stop) {} }
        int main() { spin<<<4, 32>>>(); puts("launched"); fflush(stdout); cudaDeviceSynchronize(); }""",
    )
    job = shell.start("run", "a.cu")
    try:
        assert job.stdout and job.stdout.readline() == "launched\n"
        os.killpg(job.pid, signal.SIGINT)
        assert job.wait(timeout=30) == -signal.SIGINT
    finally:
        job.kill()


def test_executables_that_cannot_run_here(shell: Shell) -> None:
    shell.write("a.cu", KERNEL)
    shell.plain(NVCC, "-gencode", "arch=compute_90,code=sm_90", "-c", "a.cu")
    shell.plain(NVCC, "-nodlink", "a.o", "-o", "static")
    shell.plain(NVCC, "-nodlink", "-cudart", "shared", "a.o", "-o", "no_ptx")
    shell.plain("strip", "static")
    assert "-cudart shared" in shell.refusal("run", "./static")
    assert "-cudart shared" in shell.refusal("run", "env", "./static")
    assert "PTX" in shell.refusal("run", "./no_ptx")


def test_code_for_sm_90a_runs_on_that_architecture_alone(shell: Shell) -> None:
    shell.write(
        "a.cu",
        """#include <cstdio>
        __global__ void tell() {
        #ifdef __CUDA_ARCH_FEAT_SM90_ALL
          printf("specific");
        #elif defined(__CUDA_ARCH__)
          printf("%d", __CUDA_ARCH__);
        #endif
        }
        int main() { tell<<<1, 1>>>(); return cudaDeviceSynchronize(); }""",
    )
    code = [f"-gencode=arch=compute_{name},code=compute_{name}" for name in ("80", "90", "90a")]
    shell.plain(NVCC, "-cudart", "shared", *code, "a.cu")
    assert shell.output("./a.out") == "specific"
    assert shell.output("--gpu", "rtx4090", "./a.out") == "800"


def test_an_rpath_and_a_sanitizer_do_not_matter(shell: Shell) -> None:
    shell.write("a.cu", KERNEL)
    shell.write("decoy/libcudart.so.13", "not a library")
    rpath = f"--disable-new-dtags,-rpath,{shell.folder / 'decoy'}"
    shell.plain(NVCC, "-cudart", "shared", "-Xlinker", rpath, "-Xcompiler", "-fsanitize=address", "a.cu")
    assert shell.output("sh", "-c", "./a.out && ./a.out") == "42\n42\n"


def test_a_library_with_much_static_thread_local_storage(shell: Shell) -> None:
    shell.write(
        "big.c", '__thread char big[500000] __attribute__((tls_model("initial-exec")));\nint f() { return *big; }'
    )
    shell.write("main.c", "int f(); int main(int count) { return f() + count; }")
    shell.plain("gcc", "-shared", "-fPIC", "big.c", "-o", "libbig.so")
    shell.plain("gcc", "main.c", "./libbig.so")
    assert shell.call("run", "./a.out", "one", "two").returncode == 3


def test_dlopen_by_path_after_a_fork_from_a_moved_installation(shell: Shell) -> None:
    home = shell.folder / "my tools"
    shutil.copytree(BUILD / "lib/warpwise", home / "lib/warpwise", symlinks=True)
    (home / "bin").mkdir()
    shell.command = Path(shutil.copy(shell.command, home / "bin"))
    script = """if True:
        import ctypes, os
        if os.fork():
            os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
        count = ctypes.c_int()
        status = ctypes.CDLL("/somewhere/else/libcudart.so.13.0.96").cudaGetDeviceCount(ctypes.byref(count))
        print(status, count.value, "my tools/lib/warpwise/libcudart" in open("/proc/self/maps").read())
    """
    assert shell.output("--gpus", "3", sys.executable, "-c", script) == "0 3 True\n"


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_a_cubin_from_nvrtc_is_ptx(shell: Shell, binding: str) -> None:
    shell.write("nvrtc.c", "int nvrtcGetCUBIN() { return 1; } int nvrtcGetPTX() { return 0; }")
    shell.write("main.c", "int nvrtcGetCUBIN(); int main() { return nvrtcGetCUBIN(); }")
    shell.plain("cc", "-shared", "-fPIC", "nvrtc.c", "-o", "libnvrtc.so.13")
    shell.plain("cc", "main.c", shell.folder / "libnvrtc.so.13", f"-Wl,-z,{binding}")
    assert shell.call("run", "./a.out").returncode == 0
