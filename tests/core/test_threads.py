import os
import subprocess
import sys

from threadpoolctl import threadpool_info

from mmlib.core.threads import limit_threads, thread_count

# As with Apple's Accelerate, threadpoolctl recognises no BLAS.
WITHOUT_BLAS = """
import threadpoolctl
for controller in threadpoolctl.LibController.__subclasses__():
    controller.filename_prefixes = ()
from mmlib.core.threads import limit_threads, thread_count, thread_map
assert [library["internal_api"] for library in threadpoolctl.threadpool_info()] == ["mmlib"]
print(thread_count(), *thread_map(lambda _: thread_count(), range(2)))
with threadpoolctl.threadpool_limits(2):
    print(thread_count())
print(thread_count())
limit_threads(5)
print(thread_count())
"""


def test_the_limits_govern_mmlib_where_no_blas_is_visible():
    environment = os.environ | {"OMP_NUM_THREADS": "3"}
    counts = subprocess.check_output([sys.executable, "-c", WITHOUT_BLAS], env=environment, text=True)
    assert counts.split() == ["3", "1", "1", "2", "3", "5"]


def test_a_limit_covers_every_library_and_is_restored():
    with limit_threads(2):
        with limit_threads(1):
            assert {library["num_threads"] for library in threadpool_info()} == {1}
        assert thread_count() == 2
