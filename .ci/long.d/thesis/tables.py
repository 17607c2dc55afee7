"""Our figures beside those of Abbas (2022), as Markdown tables."""

import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

SCRIBAL = os.environ.get("SCRIBAL", "target/release/scribal")
DATA = Path(os.environ["SCRIBAL_DATA"], "data")
ICDAR, MANUSCRIPTS = DATA / "icdar2013/labels.csv", DATA / "manuscripts/labels.csv"
# Chapter 2, table 3: top-1 of CLBP(16,4), CLBP(16,8) and LBPV(16,8).
METRICS = {
    "euclidean": (87.7, 88.9, 82.1),
    "correlation": (90.4, 91.3, 90.3),
    "cosine": (90.0, 90.9, 85.1),
    "spearman": (89.5, 93.7, 90.6),
    "city-block": (87.2, 88.5, 84.0),
}
# Chapter 2, table 4: top-1 of CLBP(16,4) under each metric above, times LBPV(16,8) under each.
PRODUCTS = {
    "euclidean": (92.4, 94.4, 91.8, 95.5, 92.4),
    "correlation": (94.5, 95.4, 94.1, 95.5, 94.4),
    "cosine": (94.1, 95.3, 93.6, 95.7, 94.3),
    "spearman": (91.0, 93.2, 91.8, 92.4, 91.6),
    "city-block": (90.7, 93.3, 91.0, 95.3, 91.5),
}
FEATURES = (
    "obif-columns lbp-columns lbp-12-4 run-lengths edge-direction edge-hinge hinge delta-hinge cold"
)

Report = dict[str, Any]
misses: list[str] = []


def evaluate(table: Path, methods: list[str], *options: str) -> dict[str, Report]:
    named = [part for method in methods for part in ("--method", method)]
    command = [SCRIBAL, "evaluate", str(table), "--json", *named, *options]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return {report["method"]: report for report in map(json.loads, printed.splitlines())}


def files(names: str) -> list[str]:
    return [f"methods/thesis/{name}.toml" for name in names.split()]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|" + "---|" * len(titles))


def require(holds: bool, what: str) -> None:
    if not holds:
        misses.append(what)


def beside(report: Report, thesis: float) -> str:
    """Our top-1 and the thesis's, which must be within 0.3."""
    require(
        abs(report["top1"] - thesis) < 0.301, f"{report['method']}: {report['top1']}, not {thesis}"
    )
    return f"{report['top1']:.1f} ({thesis})"


def both(report: Report) -> str:
    return f"{report['top1']:.1f} / {report['map']:.1f}"


def clbp(folder: Path) -> None:
    header("Pages", "Top-1 (thesis)", "Top-5", "Top-10", "Hard top-2", "mAP")
    for script, thesis in ("", 95.7), ("Greek", 97.2), ("English", 93.2):
        report = evaluate(ICDAR, ["clbp"], *([f"--where=script={script}"] if script else []))[
            "clbp"
        ]
        others = (f"{report[key]:.1f}" for key in ("top5", "top10", "hard2", "map"))
        row(script or "all", beside(report, thesis), *others)

    names = "clbp-16-4 clbp-16-8 lbpv-16-8"
    reports = evaluate(ICDAR, files(names), "--metric", ",".join(METRICS))
    header("Metric", "CLBP(16,4)", "CLBP(16,8)", "LBPV(16,8)")
    for metric, figures in METRICS.items():
        pairs = zip(names.split(), figures, strict=True)
        row(metric, *(beside(reports[f"{name}/{metric}"], thesis) for name, thesis in pairs))

    text = (
        Path("methods/clbp.toml")
        .read_text()
        .replace('"cosine"', "FIRST")
        .replace('"spearman"', "SECOND")
    )
    for first, second in product(METRICS, METRICS):
        varied = text.replace("FIRST", f'"{first}"').replace("SECOND", f'"{second}"')
        (folder / f"{first}.{second}.toml").write_text(
            varied.replace('"clbp"', f'"{first}.{second}"')
        )
    reports = evaluate(ICDAR, [str(path) for path in folder.glob("*.toml")])
    header("CLBP(16,4) by, times LBPV(16,8) by", *METRICS)
    for first, products in PRODUCTS.items():
        cells = zip(METRICS, products, strict=True)
        row(first, *(beside(reports[f"{first}.{second}"], thesis) for second, thesis in cells))


def columns(_: Path) -> None:
    header("Table", "Top-1", "Top-2", "Top-5", "Top-10")
    for table, least in ("iam/labels", 90), ("arabic/labels", 86), ("icdar2013/cross-script", 70):
        report = evaluate(DATA / f"{table}.csv", ["columns"])["columns"]
        require(report["top1"] >= least, f"columns on {table}: {report['top1']}, below {least}")
        row(table, *(f"{report[key]:.1f}" for key in ("top1", "top2", "top5", "top10")))


def moment(_: Path) -> None:
    hinges = ["moment", *files("moment-delta-hinge moment-edge-hinge")]
    comparisons = {
        "Feature, by correlation": (files(FEATURES), []),
        "Second channel, and fusion": (hinges, ["--fusion=product,sum,minimum"]),
        "Metric": (["moment"], ["--metric=moment," + ",".join(METRICS)]),
    }
    for title, (methods, options) in comparisons.items():
        modern, historical = (evaluate(table, methods, *options) for table in (ICDAR, MANUSCRIPTS))
        header(title, "icdar2013", "manuscripts")
        for name, report in modern.items():
            row(name, both(report), both(historical[name]))
    require(modern["moment/moment"]["top1"] >= 96, "moment on icdar2013 is below 96")
    require(historical["moment/moment"]["map"] >= 76, "moment on manuscripts is below 76")


def devices(_: Path) -> None:
    """Lavapipe is slow, so these are small pages."""
    table, methods = DATA / "manuscripts/fragments.csv", ["clbp", "columns", "moment"]
    cpu, shaders = (evaluate(table, methods, "--device", device) for device in ("cpu", "llvmpipe"))
    header("Method", "CPU", "llvmpipe")
    for method in methods:
        require(
            abs(cpu[method]["map"] - shaders[method]["map"]) <= 1, f"{method} differs by device"
        )
        row(method, both(cpu[method]), both(shaders[method]))


def memory(folder: Path) -> None:
    sizes = "--hands=1", "--pages=3", "--width=3000", "--height=4000"
    subprocess.run(["target/release/examples/synthesise", folder / "large", *sizes], check=True)
    header("Method", "Peak MB of one worker on pages of 12 MP")
    for method in "clbp", "columns", "moment":
        options = "--method", method, "--device=cpu", "--threads=1"
        command = [SCRIBAL, "index", str(folder / method), str(folder / "large/pages"), *options]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        require(status == 0 and usage.ru_maxrss < 500_000, f"{method} took {usage.ru_maxrss} KB")
        row(method, usage.ru_maxrss // 1000)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (clbp, columns, moment, devices, memory)}
    for name in sys.argv[1:] or checks:
        with tempfile.TemporaryDirectory() as scratch:
            checks[name](Path(scratch))
    sys.exit("\n".join(misses) or None)
