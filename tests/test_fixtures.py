"""Users' own tests: the matrix, the marker and the factories."""

import pytest


@pytest.fixture
def own(suite, tmp_path):
    def run_own(source, *arguments, **on):
        (tmp_path / "test_own.py").write_text(f"import numpy as np, pyopencl as cl, pytest\n{source}")
        return suite("test_own.py", *arguments, **on)

    return run_own


def test_flags_and_map_modes_work_with_pyopencl(own):
    ran = own("""
def test_flags(clmem_context, clmem_flags):
    host = np.zeros(64, np.uint8) if clmem_flags & (cl.mem_flags.USE_HOST_PTR | cl.mem_flags.COPY_HOST_PTR) else None
    assert cl.Buffer(clmem_context, clmem_flags, 64, host).flags == clmem_flags

def test_modes(clmem_queue, clmem_buffer, clmem_map_flags):
    buffer = clmem_buffer(64)
    seen, _ = cl.enqueue_map_buffer(clmem_queue, buffer.cl, clmem_map_flags, 0, (64,), np.uint8)
    with seen.base:
        assert not clmem_map_flags & cl.map_flags.READ or (seen == buffer.expected).all()
""")
    names = [case.name for case in ran.having("passed")]
    assert ran.status == 0, ran
    assert len({name for name in names if name.startswith("test_flags")}) == 80
    # Of the four host flags, one allows all four modes, one only READ, one two of the writing modes, and one none.
    assert len(names) - 80 == 20 * (4 + 1 + 2)
    assert any(name.endswith("0-USE_HOST_PTR+HOST_READ_ONLY-mode:READ]") for name in names)


def test_marker_narrows_and_skips(own):
    ran = own("""
@pytest.mark.clmem(flags="USE_HOST_PTR", without=[cl.mem_flags.READ_ONLY, "host_no_access"])
def test_narrow(clmem_flags): pass

@pytest.mark.clmem(requires="cl_no_such_thing")
def test_extension(clmem_device): assert False

@pytest.mark.clmem(min_version="9.0")
def test_version(clmem_device): assert False

@pytest.mark.parametrize("clmem_flags", [cl.mem_flags.READ_ONLY])
def test_by_hand(clmem_buffer): assert clmem_buffer(8).flags == cl.mem_flags.READ_ONLY
""")
    assert (ran.status, len(ran.having("passed"))) == (0, 3 * 3 + 1), ran
    assert [case.text.rpartition(": ")[2] for case in ran.having("skipped")] == [
        "needs cl_no_such_thing",
        "needs OpenCL 9.0",
    ]


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ('flags="USE_HOST_PRT"', "Did you mean USE_HOST_PTR"),
        ('requires="image"', "Did you mean images"),
        ("min_verison='1.2'", "Did you mean min_version"),
        ("min_version='new'", "min_version takes a version"),
        ('flags="READ_ONLY", without="READ_ONLY"', "leave no valid flag combination"),
    ],
)
def test_bad_marker_names_its_test(own, marker, message):
    ran = own(f"@pytest.mark.clmem({marker})\ndef test_it(clmem_flags): pass")
    assert ran.status == pytest.ExitCode.USAGE_ERROR, ran
    assert "test_own.py::test_it: " in ran.output
    assert message in ran.output
    assert "Traceback" not in ran.output


def test_host_array_is_placed_and_guarded(own):
    ran = own("""
import ctypes

def test_placed(clmem_host_array):
    array = clmem_host_array((3, 5), np.uint32, alignment=256, offset=4)
    assert (array.ctypes.data % 256, array.shape) == (4, (3, 5))

def test_overrun(clmem_host_array):
    end = clmem_host_array(10).ctypes.data + 10
    ctypes.memset(end, ctypes.string_at(end, 1)[0] ^ 1, 1)
""")
    assert [case.outcome for case in ran.cases] == ["passed", "failure"], ran
    assert "guard" in ran.cases[1].text


def test_other_kinds_of_memory_are_given_or_skipped(own):
    source = """
def test_svm(clmem_svm): clmem_svm(100).assert_contents()
def test_usm(clmem_usm): clmem_usm(100, "usm-host").assert_current()

@pytest.mark.clmem(flags="USE_HOST_PTR+READ_WRITE+HOST_READ_ONLY")
def test_image(clmem_image):
    image = clmem_image()
    assert (image.to_numpy() == image.expected).all()
"""
    assert [case.outcome for case in own(source).cases] == ["passed"] * 3
    lacking = own(source, mode="minimal")
    assert [case.text.rpartition("needs ")[2] for case in lacking.cases] == ["coarse-grain SVM", "host USM", "images"]
    assert lacking.status == 1
    assert "nothing was tested" in lacking.output


def test_wider_fixtures_marks_output_and_warnings_survive_isolation(own, tmp_path):
    ran = own("""
import warnings

@pytest.fixture(scope="module")
def shared(clmem_context):
    print("up", file=open("log", "a"), flush=True)
    yield []
    print("down", file=open("log", "a"), flush=True)

def test_first(shared, tmp_path):
    shared.append(1)
    warnings.warn("mind this")

def test_plain(): pass
def test_second(shared): assert shared == [1]

@pytest.mark.xfail(strict=True)
def test_expected(clmem_device): assert False

def test_loud(clmem_device):
    print("said this")
    assert 1 + 1 == 3
""")
    assert sorted(case.outcome for case in ran.cases) == ["failure", "passed", "passed", "passed", "skipped"], ran
    assert (tmp_path / "log").read_text().split() == ["up", "down"]
    for text in ("UserWarning: mind this", "said this", "assert (1 + 1) == 3"):
        assert text in ran.output


def test_driver_fault_in_a_users_test_is_explained(own):
    ran = own(
        """
def test_it(clmem_buffer, clmem_map_flags):
    buffer = clmem_buffer(63)
    with buffer.map(clmem_map_flags) as view:
        view.use()
    buffer.assert_contents()
""",
        "--clmem-flags=USE_HOST_PTR+READ_WRITE",
        fault="unmap-drops-tail",
    )
    assert len(ran.having("failure")) == 5, ran
    assert ran.output.count("first wrong byte at offset 60") == 1
    assert "(the stale value)" in ran.output


def test_undefined_calls_fail_only_when_checked(own):
    source = """
@pytest.mark.parametrize("clmem_flags", [0])
def test_it(clmem_buffer):
    buffer = clmem_buffer(64)
    with buffer.map(cl.map_flags.WRITE):
        buffer.write_by_kernel()
"""
    assert own(source).status == 0
    (case,) = own(source, "--clmem-check-calls").having("failure")
    assert "undefined by the specification" in case.text


def test_driver_that_was_loaded_while_collecting_is_still_isolated(own):
    ran = own("""
import os
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])

def test_dies(clmem_queue): os.abort()
def test_lives(clmem_queue): clmem_queue.finish()
""")
    assert [case.outcome for case in ran.cases] == ["failure", "passed"], ran
