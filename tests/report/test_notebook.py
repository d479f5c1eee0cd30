"""What a notebook shows, and draws for ArviZ."""

import warnings

import numpy as np
import pytest
from bs4 import BeautifulSoup
from numpy.testing import assert_allclose, assert_array_equal

import collocus as co


def cells(shown):
    soup = BeautifulSoup(shown._repr_html_(), "html.parser")
    assert not soup.find_all(["script", "b"])
    heading, *rows = ([cell.text for cell in row] for row in soup.find_all("tr"))
    return dict(zip(heading, zip(*rows, strict=True), strict=True)), soup.text


def test_rules_estimates_and_studies_show_as_tables(designs, unfinished):
    rule, estimate = designs.study.rule, designs.study.estimate()
    columns, text = cells(rule)
    assert_allclose(np.array(columns[designs.hostile], float), rule.nodes[:10, 2], rtol=1e-5)
    assert "16 more rows" in text
    columns, _ = cells(estimate)
    assert columns["output"] == tuple(designs.truth)
    assert_allclose(np.array(columns["mean"], float), designs.truth.mean(), rtol=0.002)
    assert cells(designs.study)[0]["replaced"] == ("1",)
    assert cells(unfinished.study)[0]["pending"] == ("4",)
    assert "more columns" in cells(unfinished.study.rule)[1]


def test_draws_show_and_convert():
    points = np.random.default_rng(0).normal(size=(402, 12))
    draws = co.Draws(points, ("<b>", *"abcdefghijk"), chains=4)
    columns, text = cells(draws)
    assert_allclose(np.array(columns["mean"], float), points.mean(axis=0)[:10], rtol=1e-5)
    assert "2 more rows" in text
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        pytest.importorskip("arviz")
    posterior = draws.to_arviz().posterior
    assert dict(posterior.sizes) == {"chain": 4, "draw": 100}
    for chain in range(4):
        assert_array_equal(posterior["a"][chain], points[draws.chain == chain, 1][:100])
    with pytest.raises(co.InputError, match="'draw'"):
        co.Draws(points[:, :1], ("draw",)).to_arviz()
