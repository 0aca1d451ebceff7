import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def timed(call, *args, **kwargs):
    start = time.perf_counter()
    call(*args, **kwargs)
    return time.perf_counter() - start


def p95(seconds):
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def apart(call, *args):
    """Run it in a new process. Returns its result and that process's peak memory in MB."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(_with_peak, call, *args).result()


def peak_mb(whose):
    return resource.getrusage(whose).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _with_peak(call, *args):
    return call(*args), peak_mb(resource.RUSAGE_SELF)
