#!/usr/bin/env python3
"""Bugs planted in real programs: how many does heapward report, beside Valgrind?

Each trial plants one slip in an installed program (slips.c): a short allocation, an early free, or a missing
clear or copy.  It comes at every pass through one place, or once, half way through the run.  A slip is a bug if
Valgrind reports it, so Valgrind finds every bug by definition, and names the instruction that heapward must match.
A tool is credited for a finding, never for a bare crash; glibc, for any failure or change of output.
"""
import argparse
import json
import os
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD_DIR", HERE.parents[1] / "build")).resolve()
HEAPWARD = os.environ.get("HEAPWARD", str(BUILD / "bin/heapward"))
SUBJECTS = {
    "sqlite3": [
        ":memory:",
        "create table t(a, b); create index i on t(b);"
        "with recursive n(x) as (select 1 union all select x + 1 from n where x < 300)"
        " insert into t select x, printf('%x-%d', x * 7919, x % 9) from n;"
        "select a % 7, count(*), max(b), length(group_concat(b)) from t group by 1 order by 3",
    ],
    "lua5.4": [
        "-e",
        "local t = {} for i = 1, 400 do t[i] = {name = ('n%d'):format(i * 37 % 101):rep(i % 5 + 1), i} end "
        "table.sort(t, function(a, b) return a.name < b.name end) "
        "for i = 1, 400, 9 do print((t[i].name:gsub('%d+', '<%0>'))) end",
    ],
    "perl": [
        "-e",
        r"my %h; push @{$h{$_ % 31}}, 'w' x ($_ % 11) . $_ for 1 .. 300;"
        r"print join(',', map { s/(w+)(\d)/$2$1/r } @{$h{$_}}), $/ for sort keys %h",
    ],
    "bash": [
        "-c",
        'declare -A a; f() { a[k$1]="${2//1/one} $(($1 * 3))"; }; for i in {1..60}; do f $i "x$i"; done;'
        'for k in "${!a[@]}"; do case $k in *[05]) printf "%s=%q\\n" "$k" "${a[$k]}";; esac; done',
    ],
    "sed": ["-E", r"s/([a-z]+) ([a-z]+)/\2 \U\1/g; /^$/d; y/abc/xyz/; 1h; 2,40H; 40!d; x; q", str(HERE / "slips.c")],
    "jq": ["-nc", '[range(40) | {id: ., tag: "t\\(. % 7)"}] | group_by(.tag) | map({(.[0].tag): map(.id)}) | add'],
}
GROUPS = ("read after free", "read out of bounds", "bad write", "bad free", "uninitialised read")
PLACED = "of the first four, at the instruction"
UNCONFIRMED = "reports where Valgrind has none"
CPU_SECONDS, VALGRIND_CPU_SECONDS, WALL_SECONDS, MOST_OUTPUT = 3, 12, 200, 1 << 24


@dataclass(frozen=True)
class Trial:
    program: str
    slip: Optional[str] = None

    @property
    def command(self) -> list[str]:
        return [self.program, *SUBJECTS[self.program]]


def execute(launcher: list[str], trial: Trial, **variables: str) -> tuple[int, bytes]:
    """The status and the output.  A slip can make a program loop, so its time and its output are bounded."""
    variables |= {"LD_PRELOAD": str(BUILD / "slips.so"), "SLIP_PROGRAM": trial.program, "PERL_HASH_SEED": "1"}
    variables |= {"PATH": os.environ["PATH"], "HOME": "/nonexistent"} | ({"SLIP": trial.slip} if trial.slip else {})
    seconds = VALGRIND_CPU_SECONDS if "valgrind" in launcher else CPU_SECONDS
    limits = ["prlimit", "--core=0", f"--cpu={seconds}", f"--fsize={MOST_OUTPUT}", f"--data={4 << 30}"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        with subprocess.Popen([*limits, *launcher, *trial.command], env=variables, cwd=folder, start_new_session=True,
                              stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.DEVNULL) as child:
            try:
                child.wait(WALL_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
        output.seek(0)
        return child.returncode, output.read()


def choose_trials(program: str, count: int, seed: int) -> list[Trial]:
    with tempfile.NamedTemporaryFile("r") as census:
        execute([], Trial(program), SLIP_CENSUS=census.name)
        groups = sorted((int(key), name, int(size), int(calls)) for key, name, size, calls in map(str.split, census))
    if not groups:
        sys.exit(f"{program} makes no calls that a slip can be planted in")
    chance = random.Random(f"{seed} {program}")
    eligible = {
        "short": [group for group in groups if group[2] > 1],
        "early": groups,
        "unset": [group for group in groups if group[1] != "malloc"],
    }
    trials = []
    for kind in [kind for _ in range(count) for kind in eligible if eligible[kind]][:count]:
        key, _, size, calls = chance.choice(eligible[kind])
        nth = calls // 2 if calls >= 10 and chance.random() < 0.5 else 0
        # A string's terminator, or an array's last element.
        amount = chance.choice((1, 4, 16)) if kind == "early" else 8 if size > 8 and size % 8 == 0 else 1
        trials.append(Trial(program, f"{kind} {key} {nth} {amount}"))
    return list(dict.fromkeys(trials))


def place(module: str, address: str) -> tuple[str, int]:
    """Modules start on a page, so this is the same under either tool."""
    return os.path.realpath(module), int(address, 16) % 4096


def ask_valgrind(trial: Trial) -> Optional[tuple[str, Optional[tuple[str, int]]]]:
    """The group of its first error, and the program's innermost frame there."""
    with tempfile.NamedTemporaryFile("r", errors="replace") as report:
        execute(["valgrind", "--xml=yes", f"--xml-file={report.name}", "--exit-on-first-error=yes",
                 "--error-exitcode=99", "--show-leak-kinds=none", "--errors-for-leak-kinds=none"], trial)
        error = re.search(r"<error>.*?<kind>(\w+)</kind>.*?<stack>(.*?)</stack>(.*?)</error>", report.read(), re.S)
    if not error or error[1].startswith("Leak"):
        return None
    kind, stack, rest = error.groups()
    if kind == "InvalidFree":
        group = "bad free"
    elif kind == "InvalidWrite":
        group = "bad write"
    elif kind.startswith("Uninit") or "uninitialised" in error[0]:
        group = "uninitialised read"
    else:
        group = "read after free" if re.search(r"inside a block of size [\d,]+ free'd", rest) else "read out of bounds"
    frames = re.findall(r"<ip>(\w+)</ip>\s*<obj>(.*?)</obj>", stack)
    own = (place(module, ip) for ip, module in frames if not re.search(r"/(vgpreload|libc\.so|slips)", module))
    return group, next(own, None)


def ask_heapward(options: list[str], trial: Trial) -> Optional[set[tuple[str, int]]]:
    """The places in its findings' own stacks, or None if it has no finding."""
    with tempfile.NamedTemporaryFile() as report:
        execute([HEAPWARD, "run", *options, f"--report=json:{report.name}", "--"], trial)
        text = Path(report.name).read_text()
    if not text and not trial.slip:
        sys.exit(f"heapward run {shlex.join(options)} wrote no report on {trial.program}")
    findings = json.loads(text)["findings"] if text else []
    frames = [frame for finding in findings for frame in finding["stack"] if frame["module"]]
    return {place(frame["module"], frame["offset"]) for frame in frames} if findings else None


def clean_seconds(name: str, ask, programs: list[str]) -> float:
    """The tool's CPU time with no slip, where it must find nothing."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for program in programs:
        if ask(Trial(program)) is not None:
            sys.exit(f"{name} reports an error in {program} with no slip")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--run", action="append", metavar="OPTIONS",
                        help="also try `heapward run OPTIONS`, as in --run='--level guard'")
    parser.add_argument("--slips", type=int, default=24, help="slips to try in each program (default: 24)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", "-v", action="store_true", help="list each miss, as a command")
    parser.add_argument("programs", nargs="*", default=list(SUBJECTS), metavar="PROGRAM", help=", ".join(SUBJECTS))
    arguments = parser.parse_args()
    for program in arguments.programs:
        if program not in SUBJECTS:
            parser.error(f"{program} is not one of {', '.join(SUBJECTS)}")
    for program in ("valgrind", HEAPWARD, *arguments.programs):
        if not shutil.which(program):
            parser.error(f"{program} is not installed")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", "-fno-builtin", "-fPIC", "-shared", HERE / "slips.c",
                    "-o", BUILD / "slips.so"], check=True)
    tools = {f"run {options}".strip(): lambda trial, options=options: ask_heapward(shlex.split(options), trial)
             for options in ["", *(arguments.run or [])]}
    seconds = {name: clean_seconds(name, ask, arguments.programs)
               for name, ask in {"Valgrind": ask_valgrind, "glibc": lambda trial: execute([], trial)[0] or None,
                                 **tools}.items()}
    healthy = {program: execute([], Trial(program)) for program in arguments.programs}
    trials = [trial for program in healthy for trial in choose_trials(program, arguments.slips, arguments.seed)]
    counts = {name: Counter() for name in seconds}

    def judge(trial: Trial):
        fails = execute([], trial) != healthy[trial.program]
        return ask_valgrind(trial), fails, {name: ask(trial) for name, ask in tools.items()}

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for trial, (bug, fails, answers) in zip(trials, pool.map(judge, trials)):
            group, where = bug or (UNCONFIRMED, None)
            where = None if group == "uninitialised read" else where
            if bug:
                counts["Valgrind"].update([group] + [PLACED] * bool(where))
                counts["glibc"].update([group] * fails)
            for name, places in answers.items():
                if places is not None:
                    counts[name].update([group] + [PLACED] * (where in places))
                is_misplaced = places is not None and where and where not in places
                if arguments.verbose and (is_misplaced or (places is None) == bool(bug)):
                    print(f"{name} {'misplaces' if is_misplaced else 'misses' if bug else 'alone'} ({group}):",
                          f"SLIP='{trial.slip}'",
                          f"SLIP_PROGRAM={trial.program} LD_PRELOAD={BUILD}/slips.so {shlex.join(trial.command)}")

    print(f"{len(trials)} slips in {', '.join(healthy)}; seed {arguments.seed}\n")
    rows = {title: [str(count[title]) for count in counts.values()] for title in (*GROUPS, PLACED, UNCONFIRMED)}
    rows["CPU seconds with no slip"] = [f"{time:.2f}" for time in seconds.values()]
    for title, cells in {"": list(counts), **rows}.items():
        print(f"{title:38}", *(f"{cell:>{max(len(name), 6)}}" for cell, name in zip(cells, counts)), sep="  ")


if __name__ == "__main__":
    main()
