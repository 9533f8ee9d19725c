import numpy as np
import pytest

from freshcrawl.freshness.rank import DAMPING, WEIGHT_RANGE, hits, link_graph, pagerank, weights


def random_links():
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(0, 35, 150), rng.integers(0, 40, 150)  # five link nowhere
    matrix = np.zeros((40, 40))
    matrix[sources, targets] = 1
    return link_graph(40, sources, targets), matrix


def test_pagerank_solves_the_random_surfers_equation():
    graph, matrix = random_links()
    matrix[matrix.sum(axis=1) == 0] = 1
    moves = (matrix / matrix.sum(axis=1, keepdims=True)).T
    exact = np.linalg.solve(np.eye(40) - DAMPING * moves, np.full(40, (1 - DAMPING) / 40))
    assert pagerank(*graph) == pytest.approx(exact, abs=1e-6)


def test_hits_finds_the_leading_singular_vectors():
    graph, matrix = random_links()
    left, _, right = np.linalg.svd(matrix)
    authorities, hubs = hits(*graph)
    assert authorities == pytest.approx(right[0] / right[0].sum(), abs=1e-5)
    assert hubs == pytest.approx(left[:, 0] / left[:, 0].sum(), abs=1e-5)


@pytest.mark.parametrize("pages", [0, 1, 4])
def test_pages_without_links_weigh_alike(pages):
    graph = link_graph(pages, np.empty(0, np.int32), np.empty(0, np.int32))
    assert weights(pagerank(*graph)).tolist() == pytest.approx([1] * pages)
    assert weights(hits(*graph)[0]).tolist() == pytest.approx([1] * pages)


def test_weights_average_one_within_each_site_and_have_a_floor():
    found = weights(np.array([0.6, 0.3, 0.0, 1e-9, 3e-9, 0.0]), np.array([0, 0, 0, 1, 1, 2]))
    assert found.tolist() == pytest.approx([2, 1, WEIGHT_RANGE[0], 0.5, 1.5, 1])
