#!/usr/bin/env python3
"""run.py METHOD LABELS.csv: score a method on a labelled set with every core; print one JSON line.

Methods: vlad, clbp, moment, columns, bdct. With a `split` column (train, test) the test pages are
identified; without one, every page is ranked against all others, which columns and bdct cannot do.
"""

import csv
import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path

import cv2
import numpy as np

import bdct
import matching as m
import textures as t
import vlad


def binary(grey: np.ndarray) -> np.ndarray:
    return cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1].astype(np.float32)


def clbp_features(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    image = binary(grey)
    return m.exponential_density(t.clbp(image, 16, 4)), m.exponential_density(t.lbpv(image, 16, 8))


def column_features(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    image = binary(grey)
    return t.lbp_column(image, (16, 2), (8, 2)), t.obif_column(
        t.obif(image, 2, 0.01), t.obif(image, 4, 0.01)
    )


def moment_features(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    image = binary(grey)
    fine, middle, coarse = (t.obif(image, sigma, 0.1) for sigma in (2, 4, 8))
    return np.r_[t.obif_column(fine, middle), t.obif_column(fine, coarse)], t.hinge(image)


def read(folder: Path, row: dict[str, str]) -> np.ndarray:
    grey = cv2.imread(str(folder / row["path"]), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        sys.exit(f"cannot read {row['path']}")
    if not row.get("region"):
        return grey
    x, y, width, height = map(int, row["region"].split(","))
    return grey[y : y + height, x : x + width]


def evaluate(method: str, labels: Path) -> dict[str, float]:
    rows = list(csv.DictReader(labels.open()))
    writer = np.array([row["writer"] for row in rows])
    train = np.array([row.get("split") == "train" for row in rows])
    known, enrolled = np.unique(writer[train], return_inverse=True)

    def each_page(describe: Callable) -> list:
        cv2.setNumThreads(1)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return list(pool.map(lambda row: describe(read(labels.parent, row)), rows))

    def identified(guess: np.ndarray) -> dict[str, float]:
        return {
            "top1": 100 * (known[guess] == writer[~train])[np.isin(writer[~train], known)].mean()
        }

    def ranked(distance: np.ndarray) -> dict[str, float]:
        if train.any():
            return identified(enrolled[distance[~train][:, train].argmin(1)])
        return m.leave_one_out(distance, writer)

    if method == "clbp":
        clbp, lbpv = map(np.array, zip(*each_page(clbp_features)))
        return ranked(m.distances(clbp, "cosine") * m.distances(lbpv, "spearman"))
    if method == "moment":
        obif, hinge = (
            m.distances(m.squash(np.array(x)), "moment") for x in zip(*each_page(moment_features))
        )
        return ranked(obif * hinge)
    if method == "vlad":
        x = vlad.embed(each_page(vlad.descriptors))
        reranked = m.graph_rerank(x)
        return ranked(-reranked @ reranked.T) | {
            f"{name}_unreranked": value for name, value in ranked(-x @ x.T).items()
        }
    if method == "columns" and train.any():
        features = map(np.array, zip(*each_page(column_features)))
        return identified(
            np.max([m.svm_scores(x[train], enrolled, x[~train]) for x in features], axis=0).argmax(
                1
            )
        )
    if method == "bdct" and train.any():
        pages = each_page(bdct.block_spectra)
        return identified(
            bdct.identify(
                list(compress(pages, train)), enrolled, list(compress(pages, ~train))
            ).argmax(1)
        )
    sys.exit(__doc__)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    start = time.perf_counter()
    figures = evaluate(sys.argv[1], Path(sys.argv[2])) | {"seconds": time.perf_counter() - start}
    print(json.dumps({name: round(float(value), 1) for name, value in figures.items()}))
