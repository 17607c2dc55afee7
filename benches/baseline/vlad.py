"""Contour VLAD: upright RootSIFT-like patches along the ink's edge, learned without labels."""

import cv2
import faiss
import numba
import numpy as np

from matching import unit

STROKE_WIDTH = 4  # pixels, after rescaling
CELLS = (4, 8)  # side of one of a descriptor's 4 x 4 cells, in pixels
POINTS = 10_000
WORDS, DIMENSIONS = 128, 64


def ink_mask(grey: np.ndarray) -> np.ndarray:
    """Ink as 1, without dark surrounds, specks or rules, rescaled to a common stroke width."""
    small = cv2.resize(grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    paper = cv2.resize(
        cv2.blur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8)), (5, 5)),
        grey.shape[::-1],
    )
    flat = cv2.divide(grey, np.maximum(paper, 1), scale=255)
    flat[paper < 0.45 * np.percentile(small, 75)] = 255
    level, dark = cv2.threshold(flat, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    _, component, stats, _ = cv2.connectedComponentsWithStats(dark)
    keep = (
        (stats[:, 4] >= 12)
        & (stats[:, 3] < 0.2 * max(grey.shape))
        & (stats[:, 2] < 0.5 * max(grey.shape))
    )
    ink = np.r_[False, keep[1:]].astype(np.uint8)[component]
    perimeter = (
        (np.count_nonzero(ink[1:] != ink[:-1]) + np.count_nonzero(ink[:, 1:] != ink[:, :-1]))
        * np.pi
        / 4
    )
    scale = float(np.clip(STROKE_WIDTH * perimeter / (2 * max(ink.sum(), 1)), 0.25, 2.2))
    flat[cv2.dilate(ink, np.ones((3, 3), np.uint8)) == 0] = 255
    resized = cv2.resize(
        flat,
        None,
        fx=scale,
        fy=scale,
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR,
    )
    return (resized <= (level or 127)).astype(np.uint8)


@numba.njit(fastmath=True, nogil=True)
def orientation_planes(magnitude: np.ndarray, angle: np.ndarray) -> np.ndarray:
    planes = np.zeros((*magnitude.shape, 8), np.float32)
    for y, x in np.ndindex(magnitude.shape):
        if magnitude[y, x] > 1e-4:
            position = angle[y, x] * 4 / np.pi
            low = int(position)
            planes[y, x, low & 7] = magnitude[y, x] * (low + 1 - position)
            planes[y, x, (low + 1) & 7] = magnitude[y, x] * (position - low)
    return planes


def descriptors(grey: np.ndarray) -> np.ndarray:
    """Bytes of shape (cell sizes, points, 128)."""
    ink = np.pad(ink_mask(grey), 2 * max(CELLS))
    edge = np.argwhere(ink > cv2.erode(ink, np.ones((3, 3), np.uint8)))
    y, x = edge[np.sort(np.random.default_rng(0).permutation(len(edge))[:POINTS])].T
    smooth = cv2.GaussianBlur(ink.astype(np.float32), (0, 0), 1)
    planes = orientation_planes(
        *cv2.cartToPolar(cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1))
    )
    found = []
    for cell in CELLS:
        tent = 1 - np.abs(np.arange(1 - cell, cell, dtype=np.float32)) / cell
        offsets = np.arange(-3, 4, 2) * cell // 2
        patches = cv2.sepFilter2D(planes, -1, tent, tent)[
            y[:, None, None] + offsets[:, None], x[:, None, None] + offsets
        ].reshape(len(y), 128)
        found.append(np.sqrt(np.maximum(patches, 0) / (patches.sum(1, keepdims=True) + 1e-9)))
    return np.minimum(400 * np.array(found), 255).astype(np.uint8)


@numba.njit(fastmath=True, nogil=True)
def sum_by_word(residuals: np.ndarray, words: np.ndarray) -> np.ndarray:
    sums = np.zeros((WORDS, DIMENSIONS), np.float32)
    for residual, word in zip(residuals, words):
        sums[word] += residual
    return sums.ravel()


def encode(pages: list[np.ndarray]) -> np.ndarray:
    """One VLAD a page, over a whitening and a codebook fitted to these pages."""
    step = max(1, sum(map(len, pages)) // 100_000)
    sample = np.concatenate([page[::step] for page in pages]).astype(np.float32)
    mean = sample.mean(0)
    variance, axes = np.linalg.eigh(np.cov(sample, rowvar=False))
    whiten = (axes / np.sqrt(variance))[:, -DIMENSIONS:].astype(np.float32)
    codebook = faiss.Kmeans(DIMENSIONS, WORDS, niter=12, seed=0)
    codebook.train(unit((sample - mean) @ whiten))
    centroids, sums = np.asarray(codebook.centroids), []
    for page in pages:
        points = unit((page - mean) @ whiten)
        words = codebook.index.search(points, 1)[1][:, 0]
        sums.append(sum_by_word(unit(points - centroids[words]), words))
    return unit(np.sign(sums) * np.sqrt(np.abs(sums)))


def embed(pages: list[np.ndarray]) -> np.ndarray:
    """Unit rows: the VLADs of all cell sizes, joined, then whitened with a ridge."""
    joined = np.hstack([encode([page[i] for page in pages]) for i in range(len(CELLS))])
    joined -= joined.mean(0)
    variance, axes = np.linalg.eigh(joined @ joined.T)
    variance = np.maximum(variance, 0)
    return unit(axes * np.sqrt(variance / (variance + 2 * variance.mean())))
