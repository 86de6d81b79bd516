"""Error codes of queries, references, callbacks and profiling."""

import pytest

from pytest_clmem.cases import Case, Code, DeviceQuery, Draft, MemInfo, ProfilingInfo, QueueFlag, rule, vary

UNKNOWN_QUERY = DeviceQuery.MEM_BASE_ADDR_ALIGN  # it belongs to another call, so no extension can reuse it


def question(case: Case, op: str, subject: str | None, name: int) -> Draft:
    answer = case.host.allocate(8).at()
    return Draft(case, op, mem=subject, event=subject, name=name, size=8, value=answer, size_ret=None)


def profiling_question(case: Case, event: str | None) -> Draft:
    return question(case, "clGetEventProfilingInfo", event, ProfilingInfo.END)


@rule("ERR-INFO-MEM")
def test_query_of_no_object(clmem_case: Case) -> None:
    """Memory Object Queries."""
    question(clmem_case, "clGetMemObjectInfo", None, MemInfo.SIZE).must_fail(Code.INVALID_MEM_OBJECT)


@rule("ERR-INFO-VALUE")
def test_unknown_query(clmem_case: Case) -> None:
    """Memory Object Queries."""
    question(clmem_case, "clGetMemObjectInfo", clmem_case.buffer().name, UNKNOWN_QUERY).must_fail(Code.INVALID_VALUE)


@rule("ERR-INFO-VALUE")
@vary(query=tuple(MemInfo)[:7], room=(0, 3))
def test_query_with_too_little_room(clmem_case: Case, query: MemInfo, room: int) -> None:
    """Memory Object Queries."""
    asking = question(clmem_case, "clGetMemObjectInfo", clmem_case.buffer().name, query)
    asking.but(size=room).must_fail(Code.INVALID_VALUE)


@rule("ERR-LIFE-MEM")
@vary(call=("clRetainMemObject", "clReleaseMemObject"))
def test_reference_to_no_object(clmem_case: Case, call: str) -> None:
    """Retaining and Releasing Memory Objects."""
    Draft(clmem_case, call, mem=None).must_fail(Code.INVALID_MEM_OBJECT)


@rule("ERR-LIFE-MEM")
@pytest.mark.clmem(min_version="1.1")
def test_callback_on_no_object(clmem_case: Case) -> None:
    """Retaining and Releasing Memory Objects."""
    callback = clmem_case.callback().name
    setting = Draft(clmem_case, "clSetMemObjectDestructorCallback", mem=None, callback=callback, user_data=None)
    setting.must_fail(Code.INVALID_MEM_OBJECT)


@rule("ERR-DTOR-NULL")
def test_no_callback(clmem_case: Case) -> None:
    """Retaining and Releasing Memory Objects."""
    buffer = clmem_case.buffer().name
    setting = Draft(clmem_case, "clSetMemObjectDestructorCallback", mem=buffer, callback=None, user_data=None)
    setting.must_fail(Code.INVALID_VALUE)


@rule("ERR-PROF-UNAVAILABLE", timeout=10)
@vary(why=("profiling-off", "unfinished", "user-event"))
@pytest.mark.clmem(min_version="1.1")
def test_timestamp_that_does_not_exist(clmem_case: Case, why: str) -> None:
    """Profiling Operations on Memory Objects and Kernels."""
    buffer, queue = (
        clmem_case.buffer(),
        clmem_case.new_queue(0 if why == "profiling-off" else QueueFlag.PROFILING_ENABLE),
    )
    gate = clmem_case.user_event()
    event = buffer.write(on=queue.after(gate))
    if why != "unfinished":
        gate.set()
        event.wait()
    asking = profiling_question(clmem_case, (gate if why == "user-event" else event).name)
    asking.must_fail(Code.PROFILING_INFO_NOT_AVAILABLE)


@rule("ERR-PROF-VALUE")
@vary(mistake=("name", "size"))
def test_malformed_profiling_query(clmem_case: Case, mistake: str) -> None:
    """Profiling Operations on Memory Objects and Kernels."""
    event = clmem_case.buffer().write(on=clmem_case.new_queue(QueueFlag.PROFILING_ENABLE))
    event.wait()
    asking = profiling_question(clmem_case, event.name)
    asking.but(**{mistake: UNKNOWN_QUERY if mistake == "name" else 7}).must_fail(Code.INVALID_VALUE)


@rule("ERR-PROF-EVENT")
def test_timestamp_of_no_event(clmem_case: Case) -> None:
    """Profiling Operations on Memory Objects and Kernels."""
    profiling_question(clmem_case, None).must_fail(Code.INVALID_EVENT)
