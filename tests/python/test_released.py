"""Files that a release wrote still open, and the examples of its docs still run."""

import doctest
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pursuit
from test_docs import (
    ROOT,
    check_shown_output,
    find_python_pages,
    run_commands,
    run_example,
    run_page,
)

RELEASES = sorted(path for path in (ROOT / "tests" / "released").iterdir() if path.is_dir())
PAGES = [page for release in RELEASES for page in find_python_pages(release / "docs")]


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def test_model_file_gives_its_predictions(run, release):
    run("predict", release / "model.json", release / "new.csv", "--output", "actual.csv")
    actual, expected = pd.read_csv("actual.csv"), pd.read_csv(release / "predictions.csv")
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-14)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore:The pursuit ended prematurely")
def test_pickled_objects_keep_their_values(release):
    objects = pickle.loads((release / "objects.pickle").read_bytes())
    with np.load(release / "expected.npz") as archive:
        expected_values = dict(archive)
    X = expected_values.pop("X")
    assert len(expected_values) > 5 * len(objects)
    for expression, expected in expected_values.items():
        actual = np.asarray(eval(expression, {"X": X, **objects}))
        if expected.dtype.kind in "fc":
            assert_allclose(actual, expected, 1e-12, 1e-12, err_msg=expression, strict=True)
        else:
            assert_array_equal(actual, expected, err_msg=expression)
    for name, signal in ("dictionary", X[:, 4]), ("gram_dictionary", X.T @ X[:, 4]):
        assert pursuit.omp(objects[name], signal, max_atoms=1).support.tolist() == [4]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: f"{path.parents[1].name}/{path.name}")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(run_page(page)) > 1


def test_docstring_examples_print_the_same(release):
    modules = pursuit, pursuit.dictionaries, pursuit.sklearn
    sections = (release / "docstrings.txt").read_text()
    public_names = {name: getattr(module, name) for module in modules for name in module.__all__}
    runner = doctest.DocTestRunner()
    for title, examples in zip(*[iter(sections.split("\n\n"))] * 2, strict=False):
        names = {"np": np, **public_names}
        if title.startswith("dask."):
            names["omp"] = pursuit.dask.omp
        runner.run(doctest.DocTestParser().get_doctest(examples, names, title, None, None))
    assert runner.failures == 0
    assert runner.tries > 50


def test_commands_run(run, rng, release):
    run_commands(
        run, rng, [page for page in (release / "docs").iterdir() if page.name != "README.md"]
    )


def test_readme_command_prints_the_same(run, release, tmp_path):
    run_example("demo", tmp_path)
    check_shown_output(run, release / "docs" / "README.md")
