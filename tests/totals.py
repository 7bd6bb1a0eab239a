"""Adds up the cases in a report of meson's, which counts each case of a TAP program. With no
report, it passes on the TAP and the comments of its standard input, and adds those up.

Each failure gets one line, with the first that its program said about it, and so does each
Lua that the run left out.
"""

import re
import sys
from typing import Iterator, NamedTuple
from xml.etree import ElementTree

REASON_LIMIT = 600


class Case(NamedTuple):
    outcome: str
    name: str
    reason: str = ""


def first_words(name: str, *outputs: str) -> str:
    said = outputs[0]
    for output in outputs:
        _, found, after = output.rpartition(f"not ok {name}")
        if found:
            said = after
            break
    return re.sub(r"[#\s]+", " ", said).strip()[:REASON_LIMIT]


def read_report(report: str) -> Iterator[Case]:
    for suite in ElementTree.parse(report).iter("testsuite"):
        outputs = suite.findtext("system-err", ""), suite.findtext("system-out", "")
        for case in suite.iter("testcase"):
            name = case.get("name", "")
            if case.find("failure") is not None or case.find("error") is not None:
                yield Case("failed", f"{suite.get('name')}: {name}", first_words(name, *outputs))
            else:
                yield Case("passed" if case.find("skipped") is None else "skipped", name)


def read_input() -> Iterator[Case]:
    sys.stdin.reconfigure(errors="replace")
    output = ""
    for line in sys.stdin:
        print(line, end="", flush=True)
        output += line
    for negation, name in re.findall(r"^(not )?ok (.*)", output, re.MULTILINE):
        if negation:
            yield Case("failed", name, first_words(name, output))
        else:
            yield Case("skipped" if "# SKIP" in name else "passed", name)
    if not re.search(r"^1\.\.\d", output, re.MULTILINE):
        yield Case("failed", "the run broke off", " ".join(output[-REASON_LIMIT:].split()))


def main(reports: list[str]) -> None:
    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for case in read_report(reports[0]) if reports else read_input():
        counts[case.outcome] += 1
        left_out = re.search(r"Left out: .*", case.name)
        if case.outcome == "failed":
            print(f"Failed: {case.name}: {case.reason}")
        elif case.outcome == "skipped" and left_out:
            print(left_out[0])
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))


main(sys.argv[1:])
