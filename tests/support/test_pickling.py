"""A new pickle names the one loader, so that every other module can move."""

import copy
import pickle
import pickletools

import joblib
import pytest

import rareodds as ro
from rareodds._support import pickling

from helpers import RELEASED, simulate

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


class UsersClassifier(ro.DownsampledClassifier):
    pass


def our_modules_in(value):
    """Protocol 2 writes each class or function as one operation, with its module's name."""
    operations = pickletools.genops(pickle.dumps(value, protocol=2))
    modules = {text.split()[0] for operation, text, _ in operations if operation.name == "GLOBAL"}
    return {module for module in modules if module.startswith("rareodds.")}


# The released pickles hold an object of every kind, which is pickled again by today's code.
@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.joblib")), ids=lambda path: path.stem)
def test_a_pickle_names_no_private_module_but_the_loaders(path):
    # A function takes its public module once it is looked up there, as users do.
    assert all(hasattr(ro, name) for name in ro.__all__)
    assert our_modules_in(joblib.load(path)) == {"rareodds._support.pickling"}


def test_a_fresh_model_and_its_reasons_name_no_other_module_either():
    X, y, _ = simulate(3000, 0, -3)
    model = ro.DownsampledClassifier(ro.Forest(5), keep=0.3, random_state=0).fit(X, y)
    reasons = ro.explain(model, X[:20]).reasons()
    assert any(reasons)
    assert our_modules_in([model, reasons]) == {"rareodds._support.pickling"}


def test_a_public_function_is_pickled_under_its_public_name():
    assert our_modules_in([ro.correct, ro.load, ro.monitor]) == set()


@pytest.mark.parametrize("name", pickling.CLASSES)
def test_each_stable_name_leads_to_a_class_that_is_pickled_under_it(name):
    kind = pickling.class_named(name)
    assert pickling.stable_name(kind) == name
    assert kind.__reduce_ex__ is pickling.Picklable.__reduce_ex__


def test_a_users_subclass_keeps_its_class_and_its_own_attributes():
    X, y, _ = simulate(3000, 0, -3)
    model = UsersClassifier(ro.BoostedTrees(5), random_state=0).fit(X, y)
    model.note = "reviewed"
    again = copy.deepcopy(model)
    assert (type(again), again.note) == (UsersClassifier, "reviewed")
    assert (again.predict_proba(X) == model.predict_proba(X)).all()


def test_a_pickle_of_a_later_release_is_refused_with_advice(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(pickling, "PICKLE_FORMAT", pickling.PICKLE_FORMAT + 1)
        newer_format = pickle.dumps(ro.MaxF(2))
    unknown_class = pickle.dumps(ro.MaxF(2)).replace(b"MaxF", b"MaxG")
    for pickled in (newer_format, unknown_class):
        with pytest.raises(ValueError, match="Upgrade rareodds"):
            pickle.loads(pickled)
