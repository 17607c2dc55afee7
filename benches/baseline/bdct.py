"""Bagged DCT of Khan et al. (2017)."""

from functools import cache

import cv2
import faiss
import numpy as np
import scipy.fft

from matching import srkda_predict


@cache
def zigzag_basis(size: int, count: int) -> np.ndarray:
    """The first `count` orthonormal DCT-II basis images in zig-zag order, one a column."""
    cosines = scipy.fft.dct(np.eye(size), axis=0, norm="ortho")
    order = sorted(np.ndindex(size, size), key=lambda p: (sum(p), p[0] if sum(p) % 2 else p[1]))
    return np.array(
        [np.outer(cosines[u], cosines[v]).ravel() for u, v in order[:count]], np.float32
    ).T


def block_spectra(grey: np.ndarray, size: int = 32, stride: int = 6, count: int = 96) -> np.ndarray:
    """DCT of each block that is a tenth ink, after a median filter and a contrast stretch."""
    grey = cv2.medianBlur(grey, 3)
    dark = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    _, component, stats, _ = cv2.connectedComponentsWithStats(dark)
    ink = np.r_[False, stats[1:, cv2.CC_STAT_AREA] >= 40][component]
    black, white = np.percentile(grey[ink], 10), np.median(grey[~ink])
    image = ((grey - black) / (white - black)).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(image, (size, size))
    cover = cv2.boxFilter(ink.astype(np.float32), -1, (size, size), anchor=(0, 0))[
        : windows.shape[0], : windows.shape[1]
    ]
    blocks = windows[::stride, ::stride][cover[::stride, ::stride] >= 0.1]
    return blocks.reshape(len(blocks), -1) @ zigzag_basis(size, count)


def identify(
    train: list[np.ndarray],
    writer: np.ndarray,
    test: list[np.ndarray],
    models: int = 20,
    words: int = 500,
) -> np.ndarray:
    """Votes, (test pages, writers), of one codebook and one SR-KDA predictor a model."""
    pool, votes = np.concatenate(train), np.zeros((len(test), writer.max() + 1))
    for seed in range(models):
        codebook = faiss.Kmeans(pool.shape[1], words, niter=10, seed=seed)
        codebook.train(
            pool[np.random.default_rng(seed).choice(len(pool), 50 * words, replace=False)]
        )
        counts = np.array(
            [
                np.bincount(codebook.index.search(page, 1)[1][:, 0], minlength=words)
                for page in train + test
            ]
        )
        histograms = np.sqrt(counts / counts.sum(1, keepdims=True))
        votes[
            np.arange(len(test)),
            srkda_predict(histograms[: len(train)], writer, histograms[len(train) :]),
        ] += 1
    return votes
