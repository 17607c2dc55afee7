"""The peer on a card: PyTorch, with 16-bit floats where they suffice.

Its inputs and results stay on the card, so its times stand beside those of our shaders alone.
"""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F

import bdct
import contests as c
import textures
from contests import Entrants

# Without a card it runs on the CPU, which tests this file and measures nothing of interest.
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HALF = torch.float16 if DEVICE.type == "cuda" else torch.float32
NAME = f"PyTorch on {DEVICE.type}"
torch.set_float32_matmul_precision("high")
torch.backends.cudnn.benchmark = True


def on_device(array: np.ndarray, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.from_numpy(array).to(DEVICE).to(dtype)


def entered(run: Callable[[], torch.Tensor]) -> Entrants:
    """Every timed call waits for the card and returns the first call's copy of the result."""
    result = run().cpu().numpy()

    def timed() -> np.ndarray:
        run()
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        return result

    yield NAME, timed


def nearest(a: np.ndarray, b: np.ndarray) -> Entrants:
    rows, words = on_device(a), on_device(b)
    squares = words.square().sum(1)
    return entered(lambda: torch.addmm(squares, rows, words.T, alpha=-2).argmin(1))


def dots(a: np.ndarray, b: np.ndarray) -> Entrants:
    x, y = on_device(a, torch.int8), on_device(b, torch.int8)
    return entered(lambda: torch._int_mm(x, y.T))


def project(a: np.ndarray, b: np.ndarray) -> Entrants:
    rows, weights = on_device(a, HALF), on_device(b / 4096, HALF)

    def run() -> torch.Tensor:
        scaled = F.normalize(rows @ weights.T) * c.PROJECTED_LENGTH
        return scaled.round().clamp(-127, 127).to(torch.int8)

    return entered(run)


def scan(a: np.ndarray, b: np.ndarray) -> Entrants:
    queries, rows, narrow = on_device(a), on_device(b), on_device(b, HALF)

    def best(batch: torch.Tensor) -> torch.Tensor:
        shortlist = (batch.to(HALF) @ narrow.T).topk(2 * c.TOP, sorted=False).indices
        scores = (rows[shortlist] * batch[:, None]).sum(2)
        return shortlist.gather(1, scores.topk(c.TOP).indices)

    return entered(lambda: torch.cat([best(batch) for batch in queries.split(256)]))


def kernel_matrix(a: np.ndarray, b: np.ndarray) -> Entrants:
    x, y = on_device(a), on_device(b)

    def run() -> torch.Tensor:
        squares = x.square().sum(1, keepdim=True) + y.square().sum(1)
        return squares.addmm_(x, y.T, beta=-0.5 / x.shape[1], alpha=1 / x.shape[1]).exp_()

    return entered(run)


def count_by_page(labels: torch.Tensor, bins: int) -> torch.Tensor:
    first_bins = bins * torch.arange(len(labels), device=DEVICE)[:, None, None]
    return torch.bincount((labels + first_bins).ravel(), minlength=len(labels) * bins)


def lbp(a: np.ndarray, _: np.ndarray) -> Entrants:
    """A convolution gives the ring's differences. Its weights are read off the baseline's."""
    side = 2 * c.LBP_RADIUS + 1
    impulses = np.eye(side * side, dtype=np.float32).reshape(-1, side, side)
    rings = [
        textures.ring_differences(i, c.LBP_POINTS, c.LBP_RADIUS, c.LBP_RADIUS) for i in impulses
    ]
    weights = on_device(np.array(rings).reshape(side * side, -1).T.reshape(-1, 1, side, side))
    pages = on_device(a)[:, None]
    labels = on_device(textures.uniform_labels(c.LBP_POINTS), torch.int32)
    bits = (1 << torch.arange(c.LBP_POINTS, device=DEVICE, dtype=torch.int32))[:, None, None]

    def run() -> torch.Tensor:
        # Ties on flat paper are exact only in full precision.
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            codes = ((F.conv2d(pages, weights) >= 0) * bits).sum(1, dtype=torch.int32)
        return count_by_page(labels[codes], textures.label_count(c.LBP_POINTS))

    return entered(run)


def obif(a: np.ndarray, _: np.ndarray) -> Entrants:
    pages = on_device(a)[:, None]
    first_labels = torch.tensor([0, 1, 9, 10, 11, 15, 19], device=DEVICE)

    def labels(sigma: int) -> torch.Tensor:
        x = torch.arange(-5 * sigma, 5 * sigma + 1, device=DEVICE) / sigma
        bell = torch.softmax(-x * x / 2, 0)
        taps = torch.stack([bell, x * bell, (x * x - (x * x * bell).sum()) * bell])
        across = F.conv2d(F.pad(pages, [5 * sigma] * 4, "replicate"), taps[:, None, None])
        down = taps[[0, 0, 1, 0, 1, 2], None, :, None]
        planes = F.conv2d(across[:, [0, 1, 0, 2, 1, 0]], down, groups=6)
        s, sx, sy, sxx, sxy, syy = planes.unbind(1)
        trace, spread = sxx + syy, torch.hypot(sxx - syy, 2 * sxy)
        lines = (spread + trace) * 0.5**0.5, (spread - trace) * 0.5**0.5
        scores = c.OBIF_EPSILON * s, 2 * torch.hypot(sx, sy), trace, -trace, *lines, spread
        kind = torch.stack(scores, -1).argmax(-1)
        slope = (torch.atan2(sy, sx) * (4 / torch.pi)).round().int() & 7
        axis = (torch.atan2(2 * sxy, sxx - syy) * (2 / torch.pi)).round().int() & 3
        return first_labels[kind] + slope * (kind == 1) + axis * (kind >= 4)

    def run() -> torch.Tensor:
        fine, coarse = map(labels, c.OBIF_SIGMAS)
        return count_by_page(23 * fine + coarse, 23 * 23).reshape(-1, 23, 23)[:, 1:, 1:]

    return entered(run)


def places(points: np.ndarray) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Each point's page, y and x."""
    x, y = on_device(points.astype(np.int64), torch.int64).reshape(-1, 2).T
    return torch.arange(len(points), device=DEVICE).repeat_interleave(points.shape[1]), y, x


def dct(a: np.ndarray, points: np.ndarray) -> Entrants:
    size = c.DCT_SIZE
    windows = on_device(a, HALF).unfold(1, size, 1).unfold(2, size, 1)
    basis = on_device(bdct.zigzag_basis(size, c.DCT_COEFFICIENTS) / size, HALF)
    shift = on_device(np.r_[0.5, np.full(c.DCT_COEFFICIENTS - 1, 128.5)], HALF)
    page, y, x = places(points)

    def run() -> torch.Tensor:
        blocks = windows[page, y - size // 2, x - size // 2].flatten(1)
        return torch.addmm(shift, blocks, basis).to(torch.uint8)

    return entered(run)


def gradient_patches(a: np.ndarray, points: np.ndarray) -> Entrants:
    block, pages = c.GRADIENT_BLOCK, on_device(a)[:, None]
    across = np.outer([1, 4, 6, 4, 1], [-1, -2, 0, 2, 1])
    slopes = on_device(np.array([[across], [across.T]]))
    tent = np.repeat([1, 3, 3, 1], block)
    cell = on_device(np.tile(np.outer(tent, tent), (8, 1, 1, 1)))
    page, y, x = (place[:, None, None] for place in places(points))
    offsets = torch.arange(-3, 4, 2, device=DEVICE)
    y, x = (y + block // 2) // block + offsets[:, None], (x + block // 2) // block + offsets

    def run() -> torch.Tensor:
        gx, gy = F.conv2d(F.pad(pages, [2] * 4, "replicate"), slopes).unbind(1)
        towards = torch.stack([gx, gy, -gx, -gy], 1).relu()
        axes = (towards - torch.stack([gy, gx, gy, gx], 1).abs()).relu()
        diagonals = torch.minimum(towards, towards.roll(-1, 1)) * 2**0.5
        planes = torch.stack([axes, diagonals], 2).flatten(1, 2)
        cells = F.conv2d(planes, cell, stride=block, padding=2 * block, groups=8)
        patches = cells.permute(0, 2, 3, 1)[page, y, x].flatten(1)
        return (400 * F.normalize(patches, p=1).sqrt() + 0.5).clamp(max=255).to(torch.uint8)

    return entered(run)


KERNELS = nearest, dots, project, scan, kernel_matrix, lbp, obif, dct, gradient_patches
PEERS: c.Peers = {peer.__name__: peer for peer in KERNELS}
