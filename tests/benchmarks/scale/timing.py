import os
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


def apart(environment, call, *args):
    """Run it in a new process. The environment names its store and, by PYTHONPATH, whose code it runs."""
    return apart_with_peak(environment, call, *args)[0]


def apart_with_peak(environment, call, *args):
    """Returns the call's result, and its process's peak memory in MB."""
    with ProcessPoolExecutor(1, get_context("spawn"), _enter, [environment]) as fresh:
        return fresh.submit(_with_peak, call, *args).result()


def in_turns(rounds, *sides):
    """Each side's median time. They take turns, since a shared machine's speed drifts."""
    times = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(of_side) for of_side in zip(*times, strict=True)]


def peak_mb(usage):
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _enter(environment):
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))


def _with_peak(call, *args):
    return call(*args), peak_mb(resource.getrusage(resource.RUSAGE_SELF))
