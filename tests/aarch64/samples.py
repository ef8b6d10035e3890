"""Checks the profiles that `init` printed: `samples.py CONSOLE`. Part of scripts/check-aarch64."""

import json
import re
import sys
from pathlib import Path

# For each run, patterns that its output or one of its call paths must match.
EXPECTED = {
    "frames": [
        "main/signalled/handler",
        "main/asks_the_time",
        "main/realigned/inner/usleep",
        "main/loads/first/hidden",
        "main/loads/second/hidden",
    ],
    "link_register": ["main/computes/leaf", "main/sleeps/syscall"],
    "exec": ["main/after"],
    "tasks": ["10863", "main/omp parallel.*"],
    "scatter": ["Sum of scattered field .*", "main/.*solve.*/sum_segments.*"],
}
# A path that starts with one of these was cut short.
INNER = "handler|inner|realigned|hidden|first|second|leaf|computes|sleeps|syscall|before|after"


def paths(profile: str) -> list[str]:
    found: list[str] = []
    for node in json.loads(profile)["nodes"]:
        found.append((f"{found[node['parent']]}/" if "parent" in node else "") + node["label"])
    return found


def main() -> None:
    console = Path(sys.argv[1]).read_text()
    assert " paca " in console, f"the machine has no pointer authentication:\n{console}"
    runs = {text.split()[0]: text.splitlines() for text in console.split("\n== ")[1:]}
    failures = []
    for name, patterns in EXPECTED.items():
        lines = []
        for line in runs[name]:
            lines += (
                paths(line.removeprefix("profile ")) if line.startswith("profile {") else [line]
            )
        flaws = [
            f"lacks {pattern}"
            for pattern in [f"{name} exited with 0", *patterns]
            if not any(re.fullmatch(pattern, line) for line in lines)
        ]
        flaws += [
            f"has {line} cut short" for line in lines if re.fullmatch(f"({INNER})(/.*)?", line)
        ]
        print(f"{name}: {', '.join(flaws) or 'ok'}")
        if flaws:
            failures += lines
    if failures:
        sys.exit("\n".join(failures))


main()
