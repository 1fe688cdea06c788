#!/usr/bin/env python3
"""Time and peak RSS of libmcheck, libmtrace and their peers, as ratios to glibc.

The speed of a shared machine drifts from second to second.  So all the runs of a workload are under way
together and take turns of 25 ms, each stopped outside its own.  A cell is the median of the rounds.
"""
import argparse
import glob
import os
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
BUILD = Path(os.environ.get("BUILD_DIR", WORKLOADS.parents[2] / "build")).resolve()
TURN_SECONDS = 0.025
ENVIRONMENT = dict(os.environ, PYTHONMALLOC="malloc", ASAN_OPTIONS="detect_leaks=0")
# The groups of churn.c's patterns, each with the percentage of its usual length.
CHURN = {
    "patterns": dict.fromkeys(("pair-64", "pair-64-x2", "pair-4096-x2", "pair-65536-x2", "mixed-hot", "mixed-cold-x2",
                               "tree", "handoff", "buffers", "grow"), 100),
    "threads": {"pair-64-x32": 10, "mixed-hot-x32": 10, "mixed-hot-x256": 2},
    "large": {"frames": 100},
    "phases": {"phases-rising": 100, "phases-falling": 100, "phases-tiny": 100},
}
PEERS = {
    "mimalloc": "/usr/lib/*/libmimalloc.so.2",
    "jemalloc": "/usr/lib/*/libjemalloc.so.2",
    "scudo": f"/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.scudo_standalone-{os.uname().machine}.so",
    "asan": "/usr/lib/*/libasan.so.8",
}
TABLES = (
    *((group, ("fast", "mimalloc", "jemalloc", "scudo")) for group in CHURN),
    ("programs", ("fast", "mimalloc", "jemalloc", "scudo", "full", "asan", "trace", "heaptrack")),
    ("everyday", ("fast", "mimalloc", "scudo", "full")),
    ("tools", ("fast", "mimalloc", "scudo", "full")),
)
SCALED = ("pair-64", "pair-4096", "pair-65536")


def compiled(compiler: str, source: str) -> str:
    program = BUILD / f"bench-{Path(source).stem}"
    subprocess.run([compiler, "-O2", "-g", "-fno-builtin", "-pthread", WORKLOADS / source, "-o", program], check=True)
    return str(program)


def written(name: str, text: str) -> str:
    path = BUILD / f"bench-{name}"
    path.write_text(text)
    return str(path)


def everyday_workloads() -> dict[str, list[str]]:
    """Programs that spend less of their time allocating."""
    side = 24
    queens = "".join(f"(declare-const q{i} Int)(assert (<= 0 q{i} {side - 1}))" for i in range(side))
    for slope in ("0", "1", "(- 1)"):
        queens += f"(assert (distinct {' '.join(f'(+ q{i} (* {slope} {i}))' for i in range(side))}))"
    elements = "".join(f'<e id="{i}" k="v{i % 97}"><t>text {i}</t></e>' for i in range(150000))
    keys = 'BEGIN {for (i = 0; i < 500000; i++) a["k" i * 7919 % 100003] = a["k" i % 1000] i % 10; print length(a)}'
    lists = 'for {set i 0} {$i < 300000} {incr i} {lappend d(k[expr {$i % 9973}]) "v $i"}; puts [array size d]'
    return {
        "z3": ["z3", written("queens.smt2", f"{queens}(check-sat)")],
        "clang": ["clang++", "-fsyntax-only", "-std=c++17", f"{WORKLOADS}/containers.cc"],
        "gawk": ["gawk", keys],
        "xmllint": ["xmllint", "--xpath", 'count(//e[@k="v5"]/t)', written("elements.xml", f"<r>{elements}</r>")],
        "tcl": ["tclsh", written("lists.tcl", lists)],
    }


def workloads(group: str) -> dict[str, list[str]]:
    if group in CHURN:
        churn = compiled("cc", "churn.c")
        return {name: [churn, name, str(percent)] for name, percent in CHURN[group].items()}
    if group == "everyday":
        return everyday_workloads()
    if group == "tools":
        return {
            "g++": ["g++", "-O1", "-S", "-o", "/dev/null", f"{WORKLOADS}/containers.cc"],
            "bash": ["bash", "-c", 'for ((i = 0; i < 150000; i++)); do a[i]=x$i; s=${a[i]//x/yy}; done; echo "$s"'],
            "awk": ["awk", 'BEGIN { for (i = 0; i < 1e6; i++) a["k" i] = i "x"; for (k in a) n++; print n }'],
            "sed-sort": ["sh", "-c", "seq 1500000 | sed s/1/abc/g | sort | cksum"],
        }
    return {
        "sqlite": ["sqlite3", ":memory:", f".read '{WORKLOADS}/index.sql'"],
        "python": ["/usr/bin/python3", f"{WORKLOADS}/documents.py"],
        "lua": ["lua5.4", f"{WORKLOADS}/tables.lua"],
        "jq": ["jq", "-n", "-f", f"{WORKLOADS}/group.jq"],
        "perl": ["perl", f"{WORKLOADS}/hashes.pl"],
        "c++": [compiled("c++", "containers.cc")],
    }


def launcher(name: str, scratch: Path) -> list[str]:
    """The words that put a command under this allocator or tool."""
    if name in ("fast", "full", "guard"):
        return ["env", f"LD_PRELOAD={BUILD}/lib/heapward/libmcheck.so", f"MCHECK_OPTIONS=level={name}"]
    tools = {
        "glibc": ["env"],
        "trace": [f"{BUILD}/bin/heapward", "trace", "-o", f"{scratch}/trace", "--"],
        "heaptrack": ["heaptrack", "-o", f"{scratch}/heaptrack"],
        "valgrind": ["valgrind", "-q"],
    }
    if name in tools:
        return tools[name]
    found = sorted(glob.glob(PEERS.get(name, name)))
    if not found:
        sys.exit(f"{name} is neither installed nor the path of a library")
    return ["env", f"LD_PRELOAD={os.path.abspath(found[-1])}"]


class Run:
    """One run of a workload, which advances only during its turns."""

    def __init__(self, name: str, words: list[str], scratch: Path) -> None:
        scratch.mkdir()
        self.name, self.peak, self.output = name, scratch / "peak", scratch / "output"
        self.words = ["/usr/bin/time", "-f%M", "-o", str(self.peak), *launcher(name, scratch), *words]
        self.seconds = 0.0
        self.process: subprocess.Popen[bytes] | None = None

    def take_turn(self) -> bool:
        """Returns whether there is more to do."""
        start = time.perf_counter()
        if self.process:
            os.killpg(self.process.pid, signal.SIGCONT)
        else:
            with self.output.open("wb") as output:
                self.process = subprocess.Popen(self.words, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                                                stdout=output, stderr=output, process_group=0)
            self.exit_event = os.pidfd_open(self.process.pid)
        ended = select.select([self.exit_event], [], [], TURN_SECONDS)[0]
        self.seconds += time.perf_counter() - start
        if not ended:
            os.killpg(self.process.pid, signal.SIGSTOP)
            return True
        os.close(self.exit_event)
        if self.process.wait() != 0:
            sys.exit(f"{' '.join(self.words)} failed: {self.output.read_text(errors='replace')[-300:]}")
        return False


def race(entrants: list[tuple[str, list[str]]]) -> list[tuple[float, float]]:
    """Each entrant is an allocator and a command.  Returns the others' time and RSS over the first's."""
    with tempfile.TemporaryDirectory() as folder:
        runs = [Run(name, words, Path(folder, str(i))) for i, (name, words) in enumerate(entrants)]
        running = runs
        try:
            while running:
                running = [run for run in running if run.take_turn()]
        finally:
            for run in runs:
                if run.process and run.process.poll() is None:
                    os.killpg(run.process.pid, signal.SIGKILL)
        base, *others = runs
        for run in others:
            if base.output.read_bytes() not in run.output.read_bytes():
                sys.exit(f"{run.name} changed the output of {' '.join(entrants[0][1])}")
        return [(run.seconds / base.seconds, int(run.peak.read_text()) / int(base.peak.read_text())) for run in others]


def print_table(group: str, chosen: list[str], names: list[str], rounds: int) -> None:
    def print_row(title: str, cells: list[tuple[float, ...]]) -> None:
        print(f"{title:20}", *(f"{seconds:6.2f} {peak:5.2f}" for seconds, peak in cells), flush=True)

    rows = []
    for title, words in workloads(group).items():
        if chosen and group not in chosen and title not in chosen:
            continue
        if not rows:
            print(f"\n{'time and RSS':20}", *(f"{Path(name).stem:>12}" for name in names))
        by_name = zip(*(race([(name, words) for name in ("glibc", *names)]) for _ in range(rounds)))
        rows.append([tuple(map(statistics.median, zip(*results))) for results in by_name])
        print_row(title, rows[-1])
    if rows:
        print_row(f"{group}, mean", [tuple(map(statistics.geometric_mean, zip(*column))) for column in zip(*rows)])


def print_scaling(names: list[str], rounds: int) -> None:
    """Two processes share no allocator, so they show how much of the cost of a second thread is the machine's."""
    churn = compiled("cc", "churn.c")
    print(f"\n{'2 threads, processes':20}", *(f"{Path(name).stem:>12}" for name in names))
    for pattern in SCALED:
        twice = ["sh", "-c", '"$@" & "$@" && wait $!', "sh", churn, pattern]
        cells = []
        for name in names:
            entrants = [(name, words) for words in ([churn, pattern], [churn, f"{pattern}-x2"], twice)]
            by_entrant = zip(*(race(entrants) for _ in range(rounds)))
            cells.append([statistics.median(seconds for seconds, _ in results) for results in by_entrant])
        print(f"{pattern:20}", *(f"{threads:6.2f} {processes:5.2f}" for threads, processes in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("work", nargs="*", help=f"{', '.join(dict(TABLES))}, scaling, or the name of one workload")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--under", help="levels, peers, trace, heaptrack, valgrind or libraries, with commas between")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("ended"))
    under = arguments.under.split(",") if arguments.under else None
    for group, names in TABLES:
        print_table(group, arguments.work, under or list(names), arguments.rounds)
    if not arguments.work or "scaling" in arguments.work:
        print_scaling(under or ["glibc", "fast"], arguments.rounds)


main()
