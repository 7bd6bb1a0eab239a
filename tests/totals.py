"""Adds up the cases in a report of meson's, which counts each case of a TAP program.

Each failure gets one line, with the first that its program said about it, and so does each
Lua that the run left out.
"""

import re
import sys
from xml.etree import ElementTree

REASON_LIMIT = 600


def first_words(suite: ElementTree.Element, name: str) -> str:
    said = suite.findtext("system-err", "")
    for output in (said, suite.findtext("system-out", "")):
        _, found, rest = output.partition(f"not ok {name}")
        if found:
            said = rest
            break
    return re.sub(r"[#\s]+", " ", said).strip()[:REASON_LIMIT]


def main(report: str) -> None:
    passed = failed = skipped = 0
    for suite in ElementTree.parse(report).iter("testsuite"):
        for case in suite.iter("testcase"):
            if case.find("failure") is not None or case.find("error") is not None:
                failed += 1
                name = case.get("name", "")
                print(f"Failed: {suite.get('name')}: {name}: {first_words(suite, name)}")
            elif case.find("skipped") is not None:
                skipped += 1
                left_out = re.search(r"Left out: .*", case.get("name", ""))
                if left_out:
                    print(left_out[0])
            else:
                passed += 1
    print(f"{passed} passed, {failed} failed, {skipped} skipped")


main(sys.argv[1])
