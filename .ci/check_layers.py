"""Refuses a tree whose C files break the layers of docs/architecture.md."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

# Among the folders of each list, one may include only those after it.
ORDERS = [
    ["debugserver", "clients", "stacks", "snapshots", "protocol", "vm", "platform"],
    [f"debugserver/{name}"
     for name in ["entry", "dap", "network", "core", "sources", "syntax", "engine"]],
]
# Where each top folder's includes are looked for.
SEARCH_PATHS = {
    "debugserver": ["debugserver", "debugserver/include", "protocol", "vm/include", "clients", "."],
    "clients": ["clients", "protocol", "."],
    "stacks": ["protocol", "."],
    "snapshots": ["protocol", "."],
    "protocol": ["protocol", "."],
    "vm": ["vm", "vm/include", "."],
    "platform": ["."],
}
PORTABLE_HEADER = re.compile(
    r"(assert|ctype|errno|float|inttypes|limits|locale|math|setjmp|signal|std\w+|string|time"
    r"|unwind|uv|cJSON|lua|luaconf|lualib|lauxlib|openssl/\w+)\.h"
)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.S)

Sources = dict[str, str]


def read_sources() -> Sources:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *SEARCH_PATHS]
    paths = subprocess.check_output(command, text=True).splitlines()
    return {
        path: open(path, encoding="utf-8").read()
        for path in paths
        if path.endswith((".c", ".h")) and os.path.exists(path)
    }


def find_includes(sources: Sources) -> Iterator[tuple[str, str]]:
    for path, text in sources.items():
        folders = [os.path.dirname(path), *SEARCH_PATHS[path.split("/")[0]]]
        for name in re.findall(r'^#include "(.+?)"', text, re.M):
            candidates = (os.path.normpath(f"{folder}/{name}") for folder in folders)
            found = next((candidate for candidate in candidates if candidate in sources), None)
            if found:
                yield path, found


def parting_folders(one: str, other: str) -> tuple[str, str]:
    """The two folders at which the paths part. A folder's own files count as one beside its
    subfolders."""
    first, second = (os.path.dirname(path).split("/") for path in (one, other))
    depth = len(os.path.commonprefix([first, second])) + 1
    return "/".join(first[:depth]), "/".join(second[:depth])


def check_folders(sources: Sources) -> Iterator[str]:
    graph: dict[str, dict[str, str]] = defaultdict(dict)
    for path, included in find_includes(sources):
        user, used = parting_folders(path, included)
        # The VM's core is one unit, as in every Lua.
        if user == used or (user.startswith("vm/") and used.startswith("vm/")):
            continue
        graph[user][used] = f"{path} includes {included}"
        for order in ORDERS:
            if user in order and used in order and order.index(used) < order.index(user):
                yield f"{graph[user][used]}, which is in a higher layer"
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1]
        reasons = (graph[user][used] for used, user in zip(cycle, cycle[1:]))
        yield "folders include each other: " + "; ".join(reasons)


def check_files(sources: Sources) -> Iterator[str]:
    definitions: dict[str, str] = {}
    for path, text in sources.items():
        code = COMMENT_OR_STRING.sub("", text)
        if re.search(r"\bcJSON", code) and re.search(r"\b(luaL?|compat)_[a-z]\w*\(", code):
            yield f"{path} uses both cJSON and Lua's API"
        if re.search(r"\bcJSON", code) and re.match(r"debugserver/(core|engine|syntax)/", path):
            yield f"{path} uses cJSON, which belongs in dap/"
        if path.startswith("platform/"):
            continue
        for name in re.findall(r"^#include <(.+?)>", text, re.M):
            if not PORTABLE_HEADER.fullmatch(name):
                yield f"{path} includes <{name}>, which belongs in platform/"
        # Each of the two engines defines its own Engine, and a build links one.
        for name in re.findall(r"^(?:typedef )?(?:struct|enum|union) (\w+) \{", code, re.M):
            if definitions.setdefault(name, path) != path and name != "Engine":
                yield f"{path} defines the type {name}, as {definitions[name]} does"


def main() -> int:
    os.chdir(os.path.dirname(os.path.abspath(__file__)) + "/..")
    sources = read_sources()
    problems = [*check_folders(sources), *check_files(sources)]
    for problem in problems:
        print(f"layers: {problem}", file=sys.stderr)
    return 1 if problems else 0


sys.exit(main())
