"""The advice of `warpwise profile`, tested by following it, and its model of blocks that depend on each other."""

import pytest
from conftest import ROOT, Shell

PROGRAM = ROOT / "tests/cli/profile_advice.cu"
BY_EYE = ROOT / "tests/acceptance/cases/by_eye"
L2_TRIP_NS = 298 / 1.98


def kernels_of(shell: Shell, *words: object) -> dict[str, dict]:
    done, report = shell.profile(*map(str, words))
    assert done.returncode == 0, done.stderr
    return {kernel["name"]: kernel for kernel in report["kernels"]}


def time_of(kernel: dict) -> float:
    return kernel["metrics"]["estimated_ns"]


@pytest.fixture(scope="module")
def advised(lasting_shell: Shell) -> dict[str, dict]:
    return kernels_of(lasting_shell, PROGRAM, "--", "advised")


@pytest.fixture(scope="module")
def dependent(lasting_shell: Shell) -> dict[str, dict]:
    return kernels_of(lasting_shell, PROGRAM, "--", "dependent")


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("scattered_loads", "scattered-loads", "64 bytes apart"),
        ("scattered_stores", "scattered-stores", "64 bytes apart"),
        ("rows_of_16", "bank-conflicts", "a row length of 18 "),
        ("rows_of_doubles", "bank-conflicts", "a row length of 33 "),
        ("along_a_row", "bank-conflicts", "`i + i / 8`"),
        ("every_other_row", "bank-conflicts", "`i + i / 64`"),
        ("narrow", "partial-warps", "such as 128"),
        ("constants", "constant-serialisation", "shared or global memory"),
        ("shared_sum", "retried-atomics", "__shfl_down_sync"),
        ("crowded", "spills", "__launch_bounds__"),
        ("idle", "idle-blocks", "16,896 blocks, of which 16,632"),
        ("product", "repeated-shared-loads", "in registers"),
    ],
)
def test_following_advice_saves_what_it_quotes(advised: dict[str, dict], name: str, kind: str, words: str) -> None:
    before, after = advised[f"{name}<false>"], advised[f"{name}<true>"]
    advice = before["advice"][0]
    assert (advice["kind"], words in advice["message"]) == (kind, True), advice
    assert advice["saved_ns"] == pytest.approx(time_of(before) - time_of(after), rel=0.15)
    if padding := advice.get("padding"):
        removed = before["metrics"]["shared_wavefronts"] - after["metrics"]["shared_wavefronts"]
        assert padding["removed_wavefronts"] == removed


def test_every_kernel_has_a_next_step_and_the_rough_ones_a_doubt(advised: dict[str, dict]) -> None:
    assert all(kernel["next_step"] for kernel in advised.values())
    doubts = {name: kernel["doubts"] for name, kernel in advised.items() if kernel["doubts"]}
    assert doubts == {"crowded<false>": ["spills"]}


def test_work_from_a_queue_is_shared_as_on_a_card(dependent: dict[str, dict]) -> None:
    assert time_of(dependent["warp_queue"]) == pytest.approx(time_of(dependent["even_shares"]), rel=0.5)
    assert (dependent["warp_queue"]["doubts"], dependent["even_shares"]["doubts"]) == (["work-queue"], [])


def test_blocks_take_turns_at_a_lock_but_not_at_a_barrier(dependent: dict[str, dict]) -> None:
    assert 132 * 2 * L2_TRIP_NS < time_of(dependent["locked"]) < 132 * 6 * L2_TRIP_NS
    assert [advice["kind"] for advice in dependent["locked"]["advice"]] == ["chained-blocks"]
    assert time_of(dependent["grid_barriers"]) < 40 * L2_TRIP_NS
    assert dependent["grid_barriers"]["metrics"]["global_load_requests"] <= 132 * 4 * 2  # A first look, and one round.
    assert dependent["locked"]["doubts"] == dependent["grid_barriers"]["doubts"] == ["waits"]


def test_there_is_no_advice_on_the_inside_of_a_library(dependent: dict[str, dict]) -> None:
    kernel = dependent["calls_library"]
    assert kernel["metrics"]["shared_wavefronts"] == 32 * kernel["metrics"]["shared_ideal_wavefronts"]
    assert kernel["advice"] == []


def test_a_helper_is_blamed_at_its_call(shell: Shell) -> None:
    [advice] = kernels_of(shell, BY_EYE / "helper_line_pooling.cu")["blend"]["advice"]
    lines = (BY_EYE / "helper_line_pooling.cu").read_text().splitlines()
    assert "This is the line to change" in lines[advice["line"] - 1]


def test_lanes_that_share_a_word_are_no_conflict(shell: Shell) -> None:
    [advice] = kernels_of(shell, BY_EYE / "broadcast_counted_as_conflict.cu")["two_words"]["advice"]
    assert "2 wavefronts where 1 would do" in advice["message"] and "32 lanes" not in advice["message"]


def test_shortened_names_stay_distinct(shell: Shell) -> None:
    said = shell.profile("--nvcc-flags=--extended-lambda", BY_EYE / "lambda_names_cut.cu")[0].stderr
    assert all(f"apply_to_indices [{name}]" in said for name in ("clear", "shift", "scale"))


@pytest.mark.parametrize(
    ("case", "words", "wrong"),
    [
        ("padding_advice_16", "a row length of 18 removes 67%", "length of 17"),
        ("row_length_advice_flat", "removes 75%", "row length"),
        ("oversized_grid", "65,280 touch no memory", "would save little"),
        ("exit_during_kernel", "exits while churn is still running. Call cudaDeviceSynchronize()", "no kernel"),
    ],
)
def test_what_the_report_says(shell: Shell, case: str, words: str, wrong: str) -> None:
    said = " ".join(shell.profile(BY_EYE / f"{case}.cu")[0].stderr.split())
    assert words in said and wrong not in said
