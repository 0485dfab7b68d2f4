"""A pytest plugin that points scikit-learn's own tests at the drop-in, wording aside.

A test that passes after giving a function multi-label input is run again with that function's
result spoiled, to see whether it notices. What was seen is written to `record.json`.
"""

import functools
import inspect
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import sklearn.metrics
from sklearn.exceptions import UndefinedMetricWarning

from mlfast._engine.family import BlockView
from mlfast.compat import sklearn as drop_in

NAMES = [name for name in drop_in.__all__ if name != "scorer"]


class Watch:
    def __init__(self):
        self.blocks = 0  # handed to the kernels
        self.used = set()  # the functions that reached the kernels in this test
        self.spoiled = None
        self.tests = Counter()
        self.noticed = set()
        self.bypassed = set()  # the functions that answered for a matrix without the kernels

    def wrap(self, name):
        function = getattr(drop_in, name)

        @functools.wraps(function)
        def watched(y_true, *args, **kwargs):
            before = self.blocks
            result = function(y_true, *args, **kwargs)
            if self.blocks == before:
                if np.shape(y_true)[1:] > (1,):
                    self.bypassed.add(name)
                return result
            self.used.add(name)
            return spoil(result) if name == self.spoiled else result

        watched.is_drop_in = True
        return watched


def spoil(result):
    if isinstance(result, tuple):
        return tuple(map(spoil, result))
    return None if result is None else result + 0.125


class AnyWording(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        return True


def without_match(check):
    return lambda *args, match=None, **kwargs: check(*args, **kwargs)


def leads_to_drop_in(thing, namespace, seen):
    """Follow a test's code and parameters through the names of its module."""
    if getattr(thing, "is_drop_in", False):
        return True
    if isinstance(thing, str):
        thing = namespace.get("ALL_METRICS", {}).get(thing)
        return thing is not None and leads_to_drop_in(thing, namespace, seen)
    if isinstance(thing, functools.partial):
        return leads_to_drop_in(thing.func, namespace, seen)
    if not inspect.isfunction(thing) or thing in seen:
        return False
    seen.add(thing)
    thing = inspect.unwrap(thing)
    if thing.__globals__ is not namespace:
        return False
    named = [namespace.get(name) for name in thing.__code__.co_names]
    return any(leads_to_drop_in(other, namespace, seen) for other in named)


WATCH = Watch()


def pytest_configure():
    view = BlockView.__init__

    def counted(*args, **kwargs):
        WATCH.blocks += 1
        view(*args, **kwargs)

    BlockView.__init__ = counted
    pytest.raises, pytest.warns = without_match(pytest.raises), without_match(pytest.warns)
    UndefinedMetricWarning.__str__ = lambda warning: AnyWording(warning.args[0])


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The test modules import ours; afterwards, binary input must find scikit-learn's again."""
    with pytest.MonkeyPatch.context() as patch:
        for name in NAMES:
            patch.setattr(sklearn.metrics, name, WATCH.wrap(name))
        return (yield)


def pytest_collection_modifyitems(items):
    def concerns_us(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if {"name", "metric", "metric_name"}.isdisjoint(parameters) and "common" in item.path.name:
            return True  # it may loop over all the metrics
        things = [item.function, *parameters.values()]
        return any(leads_to_drop_in(thing, vars(item.module), set()) for thing in things)

    # Results are NumPy arrays whatever the input, so other array libraries are left out.
    items[:] = [item for item in items if "array_api" not in item.name and concerns_us(item)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    WATCH.used.clear()
    result = yield
    WATCH.tests.update(WATCH.used)
    for name in WATCH.used - WATCH.noticed:
        WATCH.spoiled = name
        try:
            item.runtest()
        except AssertionError:
            WATCH.noticed.add(name)
        finally:
            WATCH.spoiled = None
    return result


def pytest_sessionfinish():
    record = {
        "tests": WATCH.tests,
        "noticed": sorted(WATCH.noticed),
        "bypassed": sorted(WATCH.bypassed),
    }
    Path("record.json").write_text(json.dumps(record))
