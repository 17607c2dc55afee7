"""Distances, classifiers, re-ranking and scores."""

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)


def distances(x: np.ndarray, metric: str) -> np.ndarray:
    """All pairs under `moment`, `spearman` or one of SciPy's metrics."""
    if metric == "spearman":
        return distances(rankdata(x, axis=1), "correlation")
    if metric != "moment":
        return np.maximum(cdist(x, x, metric), 0)
    rows = []
    for query in (x := x.astype(np.float32)):
        y = query - x
        square = (y - y.mean(1, keepdims=True) * np.sqrt(np.abs(y))) ** 2
        rows.append((square * (1 + square * (1 + square))).mean(1))
    return np.array(rows)


def exponential_density(counts: np.ndarray, mean: float = 84) -> np.ndarray:
    return np.exp(-counts / mean) / mean


def standardise(x: np.ndarray, reference: np.ndarray) -> np.ndarray:
    spread = reference.std(0)
    return (x - reference.mean(0)) / np.where(spread > 0, spread, np.inf)


def squash(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.pi / 2 * standardise(x, x)))


def rbf_kernels(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Train-train and test-train kernels, as wide as the mean training distance."""
    within, across = (
        euclidean_distances(train).astype(float),
        euclidean_distances(test, train).astype(float),
    )
    return np.exp(-0.5 * (within / within.mean()) ** 2), np.exp(
        -0.5 * (across / within.mean()) ** 2
    )


def svm_scores(train: np.ndarray, writer: np.ndarray, test: np.ndarray) -> np.ndarray:
    """One-versus-rest RBF SVM outputs through a logistic: (test pages, writers)."""
    within, across = rbf_kernels(standardise(train, train), standardise(test, train))
    machines = (
        SVC(C=10, kernel="precomputed").fit(within, writer == w) for w in range(writer.max() + 1)
    )
    return 1 / (1 + np.exp(-np.array([m.decision_function(across) for m in machines]).T))


def srkda_predict(
    train: np.ndarray, writer: np.ndarray, test: np.ndarray, delta: float = 0.001
) -> np.ndarray:
    """Nearest class centre after spectral-regression kernel discriminant analysis."""
    within, across = rbf_kernels(train, test)
    members = np.eye(writer.max() + 1)[writer]
    responses = np.linalg.qr(np.c_[np.ones(len(writer)), members[:, :-1]])[0][:, 1:]
    weights = scipy.linalg.cho_solve(
        scipy.linalg.cho_factor(within + delta * np.eye(len(writer))), responses
    )
    centres = (members / members.sum(0)).T @ within @ weights
    return cdist(across @ weights, centres).argmin(1)


def graph_rerank(x: np.ndarray, neighbours: int = 2, gamma: float = 0.4) -> np.ndarray:
    """Similarity-graph re-ranking of unit rows (Peer, Kleber and Sablatnig 2023), one layer."""
    similarity = x @ x.T
    graph = np.exp(-((1 - similarity) ** 2) / gamma)
    nearest = np.argsort(-(similarity - 9 * np.eye(len(x))), axis=1)[:, :neighbours]
    return unit(
        graph + (np.take_along_axis(similarity, nearest, 1)[..., None] * graph[nearest]).sum(1)
    )


def leave_one_out(distance: np.ndarray, writer: np.ndarray) -> dict[str, float]:
    """Top-1 and mAP in per cent. A page with no other by its writer is in the gallery but no query."""
    order = np.argsort(distance + np.diag(np.full(len(writer), np.inf)), axis=1, kind="stable")[
        :, :-1
    ]
    hits = writer[order] == writer[:, None]
    hits = hits[hits.any(1)]
    precision = np.cumsum(hits, 1) / np.arange(1, hits.shape[1] + 1)
    return {
        "top1": 100 * hits[:, 0].mean(),
        "map": 100 * ((precision * hits).sum(1) / hits.sum(1)).mean(),
    }
