"""The peers on the CPU, each with the best settings that we know of."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import cv2
import faiss
import numpy as np
import scipy.fft
import skimage.feature
import threadpoolctl

import bdct
import contests as c
import textures
from contests import Entrants

THREADS = len(os.sched_getaffinity(0))
# FAISS takes minutes to quantise a million rows.
MOST_QUANTISED_ROWS = 250_000


def each_page(describe: Callable[..., np.ndarray], *pages: Iterable[np.ndarray]) -> np.ndarray:
    """A page to a thread, which beats the libraries' own threads."""
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(THREADS) as pool:
        return np.array(list(pool.map(describe, *pages)))


def nearest(a: np.ndarray, b: np.ndarray) -> Entrants:
    rows, words = a.astype(np.float32), b.astype(np.float32)
    flat = faiss.IndexFlatL2(b.shape[1])
    flat.add(words)
    yield "FAISS Flat", lambda: flat.search(rows, 1)[1]
    narrow = faiss.index_factory(b.shape[1], "SQ8_direct_signed")
    narrow.add(words)
    yield "FAISS SQ8", lambda: narrow.search(rows, 1)[1]


def scan(queries: np.ndarray, rows: np.ndarray) -> Entrants:
    """FAISS gives one query one thread, so a lone query also meets an index cut into shards."""

    def indexed(layout: str, rows: np.ndarray, shortlist: int) -> faiss.Index:
        index = faiss.index_factory(rows.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
        index.train(rows[:2000])
        index.add(rows)
        if isinstance(index, faiss.IndexRefine):
            index.k_factor = shortlist / c.TOP
        return index

    # Each layout, and a shortlist that keeps a recall of 0.999 once it is rescored.
    layouts, lone = [("Flat", 0)], len(queries) == 1
    if len(rows) <= MOST_QUANTISED_ROWS:
        layouts += [
            (f"PQ{rows.shape[1]}x4fs,RFlat", 60),
            (f"PQ{rows.shape[1] // 2}x4fs,RFlat", 1200),
        ]
        layouts += [("SQ8,RFlat", 24)] * lone
    for layout, shortlist in layouts:
        index = faiss.IndexShards(rows.shape[1], lone)
        for shard in np.array_split(rows, THREADS if lone else 1):
            index.add_shard(indexed(layout, shard, shortlist * len(shard) // len(rows)))
        yield f"FAISS {layout}", lambda index=index: index.search(queries, c.TOP)[1]  # type: ignore[misc]


def kernel_matrix(a: np.ndarray, b: np.ndarray) -> Entrants:
    def with_numpy() -> np.ndarray:
        matrix = (a / np.float32(a.shape[1])) @ b.T
        matrix -= np.einsum("ij,ij->i", a, a)[:, None] / (2 * a.shape[1])
        matrix -= np.einsum("ij,ij->i", b, b) / (2 * a.shape[1])
        return np.exp(matrix, out=matrix)

    yield "NumPy", with_numpy


def lbp(pages: np.ndarray, _: np.ndarray) -> Entrants:
    points, radius = c.LBP_POINTS, c.LBP_RADIUS

    def count(labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels, minlength=textures.label_count(points))

    def with_baseline(page: np.ndarray) -> np.ndarray:
        ring = textures.ring_differences(page.astype(np.float32), points, radius, radius)
        return count(textures.labels_of([difference >= 0 for difference in ring]))

    def with_skimage(page: np.ndarray) -> np.ndarray:
        codes = skimage.feature.local_binary_pattern(page, points, radius)
        inside = codes[radius:-radius, radius:-radius].astype(np.uint16)
        return count(textures.uniform_labels(points)[inside].ravel())

    yield "baseline (OpenCV)", lambda: each_page(with_baseline, pages)
    yield "scikit-image", lambda: each_page(with_skimage, pages)


def obif(pages: np.ndarray, _: np.ndarray) -> Entrants:
    def with_baseline(page: np.ndarray) -> np.ndarray:
        image = page.astype(np.float32)
        maps = [textures.obif(image, sigma, c.OBIF_EPSILON) for sigma in c.OBIF_SIGMAS]
        return cv2.calcHist(maps, [0, 1], None, [23, 23], [0, 23, 0, 23])[1:, 1:]

    yield "baseline (OpenCV)", lambda: each_page(with_baseline, pages)


def dct(pages: np.ndarray, points: np.ndarray) -> Entrants:
    size, basis = c.DCT_SIZE, bdct.zigzag_basis(c.DCT_SIZE, c.DCT_COEFFICIENTS)
    shift = np.r_[0.5, np.full(c.DCT_COEFFICIENTS - 1, 128.5)].astype(np.float32)
    zigzag = np.abs(scipy.fft.dctn(basis.T.reshape(-1, size, size), axes=(1, 2), norm="ortho"))
    v, u = np.divmod(zigzag.reshape(len(zigzag), -1).argmax(1), size)
    cosines = scipy.fft.dct(np.eye(size, dtype=np.float32), axis=0, norm="ortho")
    cosines = cosines[: max(v.max(), u.max()) + 1]

    def run(transform: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        def describe(page: np.ndarray, at: np.ndarray) -> np.ndarray:
            windows = np.lib.stride_tricks.sliding_window_view(page, (size, size))
            # A few hundred blocks at a time stay in the cache.
            pieces = np.array_split(at - size // 2, len(at) // 250)
            spectra = [transform(windows[p[:, 1], p[:, 0]].astype(np.float32)) for p in pieces]
            return (np.concatenate(spectra) / size + shift).astype(np.uint8)

        with threadpoolctl.threadpool_limits(1):
            return each_page(describe, pages, points)

    def separable(blocks: np.ndarray) -> np.ndarray:
        across = (blocks.reshape(-1, size) @ cosines.T).reshape(len(blocks), size, -1)
        return (cosines @ across)[:, v, u]

    yield "baseline (NumPy)", lambda: run(lambda blocks: blocks.reshape(len(blocks), -1) @ basis)
    yield "NumPy, separable", lambda: run(separable)
    yield "SciPy", lambda: run(lambda x: scipy.fft.dctn(x, axes=(1, 2), norm="ortho")[:, v, u])


PEERS: c.Peers = {peer.__name__: peer for peer in (nearest, scan, kernel_matrix, lbp, obif, dct)}
