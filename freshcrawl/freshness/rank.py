"""Page importance from the link graph: PageRank and HITS, and weights from their scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Scores = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]

DAMPING = 0.85  # Brin and Page's value
TOLERANCE = 1e-6  # of the summed change in one round; the scores sum to 1
MAX_ROUNDS = 100  # 0.85 ** 100 is below the tolerance
# A page with no rank still matters a little, and no page may take the whole budget.
WEIGHT_RANGE = (0.1, 100.0)


def link_graph(pages: int, sources: Indices, targets: Indices) -> tuple[Indices, Indices]:
    """Turn a list of links into (indptr, indices). A repeated link counts once."""
    graph = csr_array((np.ones(len(sources), np.bool_), (sources, targets)), (pages, pages))
    return graph.indptr, graph.indices


def pagerank(indptr: Indices, indices: Indices) -> Scores:
    """Return scores that sum to 1. Page i links to `indices[indptr[i]:indptr[i + 1]]`."""
    pages = len(indptr) - 1
    if pages < 1:
        return np.empty(0)
    incoming = _matrix(indptr, indices).T
    share = DAMPING / np.maximum(np.diff(indptr), 1)
    scores = np.full(pages, 1 / pages)
    for _ in range(MAX_ROUNDS):
        followed = incoming @ (scores * share)
        # The rest (random jumps, and the scores of pages with no links) is spread evenly.
        scores, before = followed + (1 - followed.sum()) / pages, scores
        if np.abs(scores - before).sum() < TOLERANCE:
            break
    return scores


def hits(indptr: Indices, indices: Indices) -> tuple[Scores, Scores]:
    """Return Kleinberg's (authorities, hubs), each summing to 1."""
    pages = len(indptr) - 1
    authorities = hubs = np.full(pages, 1 / max(pages, 1))
    if not len(indices):
        return authorities, hubs
    links = _matrix(indptr, indices)
    for _ in range(MAX_ROUNDS):
        authorities, before = links.T @ hubs, authorities
        authorities /= authorities.sum()
        hubs = links @ authorities
        hubs /= hubs.sum()
        if np.abs(authorities - before).sum() < TOLERANCE:
            break
    return authorities, hubs


def weights(scores: Scores, sites: Indices | None = None) -> Scores:
    """Scale scores to a mean of about 1, within each site if `sites` numbers them from 0.

    Sites rarely link to each other, and HITS gives all its score to the densest one.
    """
    codes = np.zeros(len(scores), np.intp) if sites is None else sites
    means = (np.bincount(codes, scores) / np.maximum(np.bincount(codes), 1))[codes]
    scaled = np.divide(scores, means, out=np.ones(len(scores)), where=means > 0)
    return np.clip(scaled, *WEIGHT_RANGE)


def _matrix(indptr: Indices, indices: Indices) -> Any:
    pages = len(indptr) - 1
    return csr_array((np.ones(len(indices)), indices, indptr), (pages, pages))
