"""Every public docstring names its arguments, and has an example that runs as written."""

import doctest
import inspect
import re
import sys

import pytest

import rareodds as ro

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (ro, ro.plots)
    for name in module.__all__
}


def assert_documented(name, thing, **names):
    """`names` are what the examples may use besides those of the thing's own module."""
    is_function = inspect.isfunction(thing)
    names |= thing.__globals__ if is_function else vars(sys.modules[thing.__module__])
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for docstring in doctest.DocTestFinder().find(thing, name, module=False, globs=names):
        runner.run(docstring)
    assert runner.tries > 0, "It has no example."
    assert runner.failures == 0
    assert undocumented_arguments(thing) == []
    for method in ("fit", "predict", "predict_proba", "to_html"):
        if hasattr(thing, method):
            assert undocumented_arguments(getattr(thing, method)) == [], method


def undocumented_arguments(thing):
    """The arguments, or a result's fields, that have no entry of their own in its docstring."""
    entries = re.findall(r"(?m)^\**(\w+(?:, \w+)*)(?: : .*)?$", inspect.getdoc(thing))
    documented = {name for entry in entries for name in entry.split(", ")}
    arguments = inspect.signature(thing).parameters
    return [name for name in arguments if name not in {*documented, "self"} and name[0] != "_"]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    assert_documented(name, PUBLIC[name])


def test_so_are_the_functions_for_spark(spark):
    for name in ro.spark.__all__:
        assert_documented(name, getattr(ro.spark, name), spark=spark)
