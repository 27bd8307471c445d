"""BLAS is held to one thread under our own, whichever threads come and go, and is left as found."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fxr._numeric.threads import serial_blas


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture
def two_threads():
    with serial_blas():  # loads every BLAS
        pass
    before = threadpool_limits(2, "blas")
    with threadpool_limits():  # frees the limits for other threads to set
        pass
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        yield first, second
    with before:
        pass


def test_the_limit_holds_in_each_thread_in_turn(two_threads):
    def inside():
        with serial_blas():
            return blas_threads()

    assert [thread.submit(inside).result() for thread in two_threads] == [{1}, {1}]
    with threadpool_limits(1, "blas"):
        assert blas_threads() == {1}
    assert blas_threads() == {2}


def test_the_last_to_leave_restores_what_the_first_found(two_threads):
    holds = [serial_blas(), serial_blas()]
    for thread, hold in zip(two_threads, holds):
        thread.submit(hold.__enter__).result()
    for thread, hold, expected in zip(two_threads, holds, [{1}, {2}]):
        thread.submit(hold.__exit__, None, None, None).result()
        assert blas_threads() == expected
