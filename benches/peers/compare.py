"""Times Scribal beside its peers on the same input and cores, and prints Markdown tables."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import threadpoolctl

import contests as c
import on_cpu

ROOT = Path(__file__).resolve().parents[2]
# The OpenBLAS kernels that use AVX2 or more.
VECTOR_BLAS = {"Haswell", "Zen", "SkylakeX", "Cooperlake", "SapphireRapids"}


def output_of(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done


@cache
def built(kind: str, name: str) -> str:
    """The path of one of the crate's programs, built if need be."""
    build = "cargo", "build", "--release", "--message-format=json", f"--{kind}={name}"
    lines = output_of(*build, f"--manifest-path={ROOT / 'Cargo.toml'}").stdout.splitlines()
    made = (line for line in map(json.loads, lines) if line.get("executable"))
    return next(line["executable"] for line in made if line["target"]["name"] == name)


def ours(kernel: str, device: str, **arrays: np.ndarray) -> tuple[np.ndarray, str]:
    """Scribal's result, and what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.save(Path(folder, name), array)
        printed = output_of(built("example", "peers"), kernel, device, folder).stdout
        return np.load(Path(folder, "result.npy")), printed


@cache
def pages() -> np.ndarray:
    """Synthetic handwriting."""
    return ours("pages", "cpu")[0]


def timed(run: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    """The result and the median time after a warm-up, which itself counts if it took seconds."""
    times: list[float] = []
    while sum(times) < 3 and (len(times) < 4 or sum(times[1:]) < 0.5):
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return result, min(times[0], statistics.median(times[1:] or times))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def race(kernel: str, contest: c.Contest, entrants: c.Entrants, device: str) -> None:
    result, printed = ours(kernel, device, a=contest.a, b=contest.b)
    times = json.loads(printed)
    our_time = times["device_seconds"] or times["seconds"]
    for name, run in entrants:
        theirs, their_time = timed(run)
        figures = f"{1e3 * their_time:.2f}", f"{1e3 * our_time:.2f}", f"{their_time / our_time:.1f}"
        print_row(kernel, contest.job, name, *figures, f"{contest.agreement(result, theirs):.4f}")


def race_commands(method: str, labels: str, device: str) -> None:
    """Whole commands, start-up included, and the cost of preparing pages within ours."""

    def run(*command: str | Path) -> tuple[float, str, str]:
        start = time.perf_counter()
        done = output_of(*command)
        seconds, figures = time.perf_counter() - start, json.loads(done.stdout)
        scores = (f"{figures[key]:.1f}" for key in ("top1", "map") if figures.get(key) is not None)
        return seconds, " / ".join(scores), done.stderr

    options = "--method", method, "--device", device, "--json", "--timings"
    our_time, our_scores, log = run(built("bin", "scribal"), "evaluate", labels, *options)
    their_time, their_scores, _ = run(
        sys.executable, ROOT / "benches/baseline/run.py", method, labels
    )
    stages = dict(re.findall(r"^(decode|prepare) +([\d.]+)", log, re.MULTILINE))
    preparing = 1 + float(stages["prepare"]) / float(stages["decode"])
    figures = f"{their_time:.1f}", f"{our_time:.2f}", f"{their_time / our_time:.1f}"
    table = "/".join(Path(labels).parts[-2:])
    print_row(method, table, *figures, their_scores, our_scores, f"{preparing:.2f}")


def describe_libraries() -> None:
    """Refuses to time a BLAS that leaves this processor's vector instructions unused."""
    has_avx2 = "avx2" in Path("/proc/cpuinfo").read_text()
    print(f"- {on_cpu.THREADS} threads, NumPy {np.__version__}, FAISS {on_cpu.faiss.__version__}")
    for library in threadpoolctl.threadpool_info():
        if library["internal_api"] == "openblas":
            owner, kernels = Path(library["filepath"]).parent.name, library["architecture"]
            print(f"- OpenBLAS {library['version']} in {owner}: {kernels} kernels")
            if has_avx2 and kernels not in VECTOR_BLAS:
                sys.exit("that is slower than this processor allows: set OPENBLAS_CORETYPE")


def main() -> None:
    parts: dict[str, Callable[[], Iterator[c.Contest]]] = {
        "nearest": c.nearest,
        "scan": lambda: c.scan(options.rows),
        "kernel_matrix": c.kernel_matrix,
        "lbp": lambda: c.texture(pages()),
        "obif": lambda: c.texture(pages()),
        "dct": lambda: c.at_points(pages(), c.DCT_STRIDE),
        "gradient_patches": lambda: c.at_points(pages(), 3),
        "project": c.project,
        "dots": c.dots,
    }
    parser = argparse.ArgumentParser("benches/peers.sh", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="KERNEL", help=f"of {', '.join(parts)}")
    parser.add_argument(
        "--evaluate",
        nargs=2,
        action="append",
        default=[],
        metavar=("METHOD", "LABELS"),
        help="time `scribal evaluate` beside the baseline; then kernels run only if named",
    )
    parser.add_argument("--device", default="cpu", help="a card, to time it beside PyTorch")
    parser.add_argument(
        "--rows",
        type=int,
        nargs="+",
        default=[200_000, 1_000_000],
        help="the galleries that scan goes through",
    )
    options = parser.parse_args()
    peers = on_cpu.PEERS
    if options.device != "cpu":
        import on_card

        peers = on_card.PEERS
    if unknown := set(options.parts) - set(peers):
        parser.error(f"no peer on this device has {', '.join(sorted(unknown))}")

    describe_libraries()
    if kernels := options.parts or ([] if options.evaluate else list(peers)):
        print_header("Kernel", "Job", "Peer", "Its ms", "Our ms", "Ratio", "Agreement")
    for kernel in kernels:
        for contest in parts[kernel]():
            race(kernel, contest, peers[kernel](contest.a, contest.b), options.device)
    if options.evaluate:
        scores = "Its top-1 / mAP", "Ours", "(Decode + prepare) / decode"
        print_header("Method", "Table", "Baseline s", "Our s", "Ratio", *scores)
    for method, labels in options.evaluate:
        race_commands(method, labels, options.device)


if __name__ == "__main__":
    main()
