"""The jobs on which Scribal's kernels meet their peers. The settings are those of ours.rs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

TOP = 10
LBP_POINTS, LBP_RADIUS = 16, 4
OBIF_SIGMAS, OBIF_EPSILON = (2, 4), 0.01
DCT_SIZE, DCT_COEFFICIENTS, DCT_STRIDE = 32, 96, 6
GRADIENT_BLOCK = 2
PROJECTED_LENGTH = 256

# A peer's name, and a call whose index or device copies were made beforehand.
Entrant = tuple[str, Callable[[], np.ndarray]]
Entrants = Iterator[Entrant]
# For each kernel, what enters its peers given the two inputs.
Peers = dict[str, Callable[[np.ndarray, np.ndarray], Entrants]]


@dataclass(frozen=True)
class Contest:
    """A kernel's two inputs, and how far two of its results agree, from 0 to 1."""

    job: str
    a: np.ndarray
    b: np.ndarray
    agreement: Callable[[np.ndarray, np.ndarray], float]


def within(tolerance: float) -> Callable[[np.ndarray, np.ndarray], float]:
    """The share of values that differ by no more than `tolerance`."""
    return lambda x, y: float(np.mean(np.abs(x.ravel().astype(float) - y.ravel()) <= tolerance))


def recall(x: np.ndarray, y: np.ndarray) -> float:
    """The share of each query's best rows that both list."""
    return float((x.reshape(-1, TOP, 1) == y.reshape(-1, 1, TOP)).any(2).mean())


def overlap(x: np.ndarray, y: np.ndarray) -> float:
    """The share of counts that two histograms have in common."""
    return float(np.minimum(x.ravel(), y.ravel()).sum() / max(x.sum(), y.sum()))


def random_bytes(seed: int, rows: int, length: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(-127, 128, (rows, length), np.int8)


def random_floats(seed: int, rows: int, length: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((rows, length), np.float32)


def unit_rows(seed: int, rows: int, length: int) -> np.ndarray:
    x = random_floats(seed, rows, length)
    x /= np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]
    return x


def nearest() -> Iterator[Contest]:
    """The shapes of vlad and of bdct, and one that nothing was tuned to."""
    for rows, length, words in (200_000, 64, 128), (50_000, 96, 500), (77_777, 45, 333):
        a, b = random_bytes(1, rows, length), random_bytes(2, words, length)
        yield Contest(f"{rows:,} x {length}, {words} words", a, b, within(0))


def scan(sizes: list[int]) -> Iterator[Contest]:
    for rows in sizes:
        gallery = unit_rows(2, rows, 512)
        for queries in 1, 1000:
            job = f"{queries:,} x 512 among {rows:,}, best {TOP}"
            yield Contest(job, unit_rows(1, queries, 512), gallery, recall)


def kernel_matrix() -> Iterator[Contest]:
    for rows, length in (200, 14_337), (2000, 500), (2000, 2000):
        a, b = random_floats(1, rows, length), random_floats(2, rows, length)
        yield Contest(f"{rows:,} x {rows:,} x {length:,}", a, b, within(1e-3))


def dots() -> Iterator[Contest]:
    a, b = random_bytes(1, 2048, 4096), random_bytes(2, 2048, 4096)
    yield Contest("2,048 x 2,048 x 4,096", a, b, within(0))


def project() -> Iterator[Contest]:
    a, b = random_bytes(1, 200_000, 128).view(np.uint8), random_bytes(2, 64, 128)
    yield Contest("200,000 x 128 to 64", a, b, within(1))


def binary(pages: np.ndarray) -> np.ndarray:
    otsu = cv2.THRESH_BINARY | cv2.THRESH_OTSU
    return np.array([cv2.threshold(page, 0, 255, otsu)[1] for page in pages])


def describe_pages(pages: np.ndarray) -> str:
    return f"{len(pages)} x {pages[0].size / 1e6:.1f} MP"


def texture(pages: np.ndarray) -> Iterator[Contest]:
    """Binary pages, as the methods take them, and grey ones, which have no flat paper to skip."""
    for kind, images in ("binary", binary(pages)), ("grey", pages):
        yield Contest(f"{describe_pages(pages)}, {kind}", images, np.zeros(0), overlap)


def at_points(pages: np.ndarray, stride: int) -> Iterator[Contest]:
    """The 10,000 points of a grid whose blocks are darkest, in reading order."""
    margin, chosen = DCT_SIZE, []
    for page in pages:
        means = cv2.blur(page, (DCT_SIZE, DCT_SIZE))[margin:-margin:stride, margin:-margin:stride]
        y, x = np.divmod(np.sort(np.argsort(means, axis=None)[:10_000]), means.shape[1])
        chosen.append(np.c_[x, y] * stride + margin)
    job = f"{describe_pages(pages)}, 10,000 points each"
    yield Contest(job, pages, np.ascontiguousarray(chosen, np.uint16), within(1))
