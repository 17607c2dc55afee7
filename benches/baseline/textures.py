"""Texture and contour histograms of Abbas (2022). Images are float32, ink 0 and paper 1."""

from functools import cache

import cv2
import numpy as np


@cache
def uniform_labels(points: int) -> np.ndarray:
    """Code -> label: codes with at most two bit transitions in rising order, then one shared label."""
    code = np.arange(1 << points)
    rotated = (code << 1 | code >> (points - 1)) & ((1 << points) - 1)
    uniform = np.bitwise_count(code ^ rotated) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, uniform.sum()).astype(np.int32)


def label_count(points: int) -> int:
    return points * (points - 1) + 3


def ring_differences(image: np.ndarray, points: int, radius: int, border: int) -> list[np.ndarray]:
    """Neighbour minus centre at each ring point. Positions in 1/256 pixel make flat areas tie exactly."""
    height, width = image.shape
    padded = np.pad(image, ((0, 1), (0, 1)), mode="edge")

    def shifted(dy: int, dx: int) -> np.ndarray:
        return padded[border + dy : height - border + dy, border + dx : width - border + dx]

    differences = []
    for angle in 2 * np.pi * np.arange(points) / points:
        y, fy = divmod(round(-radius * np.sin(angle) * 256), 256)
        x, fx = divmod(round(radius * np.cos(angle) * 256), 256)
        top = cv2.addWeighted(shifted(y, x), 1 - fx / 256, shifted(y, x + 1), fx / 256, 0)
        bottom = cv2.addWeighted(
            shifted(y + 1, x), 1 - fx / 256, shifted(y + 1, x + 1), fx / 256, 0
        )
        differences.append(cv2.addWeighted(top, 1 - fy / 256, bottom, fy / 256, 0) - shifted(0, 0))
    return differences


def labels_of(bits: list[np.ndarray]) -> np.ndarray:
    code = np.zeros(bits[0].shape, np.uint16)
    for place, bit in enumerate(bits):
        code |= bit.astype(np.uint16) << place
    return uniform_labels(len(bits))[code].ravel()


def clbp(image: np.ndarray, points: int, radius: int) -> np.ndarray:
    """Raw counts of the sign labels, then of the magnitude labels."""
    differences = ring_differences(image, points, radius, radius)
    magnitudes = [np.abs(d) for d in differences]
    mean = np.mean([m.mean() for m in magnitudes])
    maps = labels_of([d >= 0 for d in differences]), labels_of([m >= mean for m in magnitudes])
    return np.concatenate([np.bincount(m, minlength=label_count(points)) for m in maps]).astype(
        float
    )


def lbpv(image: np.ndarray, points: int, radius: int) -> np.ndarray:
    """For each sign label, the summed variance of the ring."""
    differences = ring_differences(image, points, radius, radius)
    variance = sum(d * d for d in differences) / points - (sum(differences) / points) ** 2
    return np.bincount(
        labels_of([d >= 0 for d in differences]), np.ravel(variance), label_count(points)
    )


def lbp_column(image: np.ndarray, first: tuple[int, int], second: tuple[int, int]) -> np.ndarray:
    """Square root of the joint frequency of two (points, radius) label maps."""
    border = max(first[1], second[1])
    a, b = (
        labels_of([d >= 0 for d in ring_differences(image, *ring, border)])
        for ring in (first, second)
    )
    columns = label_count(second[0])
    return np.sqrt(np.bincount(a * columns + b, minlength=label_count(first[0]) * columns) / len(a))


def obif(image: np.ndarray, sigma: int, epsilon: float) -> np.ndarray:
    """Labels: 0 flat, 1-8 slope, 9 dark blob, 10 light blob, 11-14 dark line, 15-18 light line, 19-22 saddle."""
    x = np.arange(-5 * sigma, 5 * sigma + 1) / sigma
    gauss = np.exp(-x * x / 2) / np.exp(-x * x / 2).sum()
    second = (x * x - 1) * gauss
    taps = [k.astype(np.float32) for k in (gauss, x * gauss, second - gauss * second.sum())]

    def along(source: np.ndarray, kx: np.ndarray, ky: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(source, -1, kx, ky, borderType=cv2.BORDER_REPLICATE)

    one = np.ones(1, np.float32)
    rows = [along(image, k, one) for k in taps]
    s, sx, sy, sxx, sxy, syy = (
        along(rows[i], one, taps[j]) for i, j in ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
    )
    trace, spread = sxx + syy, cv2.magnitude(sxx - syy, 2 * sxy)
    half = np.float32(0.5**0.5)
    best, kind = epsilon * s, np.zeros(image.shape, np.uint8)
    for index, score in enumerate(
        (
            2 * cv2.magnitude(sx, sy),
            trace,
            -trace,
            (spread + trace) * half,
            (spread - trace) * half,
            spread,
        ),
        1,
    ):
        kind[score > best] = index
        np.maximum(best, score, out=best)
    slope = np.rint(cv2.phase(sx, sy) * np.float32(4 / np.pi)).astype(np.uint8) & 7
    axis = np.rint(cv2.phase(sxx - syy, 2 * sxy) * np.float32(2 / np.pi)).astype(np.uint8) & 3
    return (
        np.array([0, 1, 9, 10, 11, 15, 19], np.uint8)[kind]
        + slope * (kind == 1)
        + axis * (kind >= 4)
    )


def obif_column(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Square root of the joint frequency of two label maps, flat pixels left out: 484 values."""
    counts = cv2.calcHist([a, b], [0, 1], None, [23, 23], [0, 23, 0, 23])[1:, 1:].ravel()
    return np.sqrt(counts / max(counts.sum(), 1))


def hinge(image: np.ndarray, leg: int = 10, bins: int = 40) -> np.ndarray:
    """Joint frequency of the two leg directions at each contour point, unordered: 780 values."""
    found = cv2.findContours((image < 0.5).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[
        0
    ]
    contours = [c[:, 0] for c in found if len(c) >= 2 * leg]
    legs = (np.concatenate([np.roll(c, step, 0) - c for c in contours]) for step in (-leg, leg))
    a, b = (
        np.floor(np.arctan2(d[:, 1], d[:, 0]) / (2 * np.pi) * bins + 0.5).astype(int) % bins
        for d in legs
    )
    counts = np.bincount(np.minimum(a, b) * bins + np.maximum(a, b), minlength=bins * bins)
    counts = counts.reshape(bins, bins)[np.triu_indices(bins, 1)]
    return counts / counts.sum()
