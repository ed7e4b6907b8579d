# SPDX-License-Identifier: MIT
"""Refuses a circle of calls among the files of a port.

It reads the sources, so it needs no build and covers every option. A file uses another if it names
a function or a variable that the other defines. A call through a pointer that the lower file was
given is no use of the upper one.
"""

import graphlib
import re
from pathlib import Path

from ..base.host import LabError

_NOT_CODE = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
# Both hosts' styles start a definition in the first column, and put a function's brace there.
_START = r"^(?!static|extern|typedef)(?=\w)"
_FUNCTION = re.compile(r"(?:^(?!static).*\n)" + _START + r"[^;(){}=]*?(\w+)\([^;{}]*\)\n\{", re.M)
_VARIABLE = re.compile(_START + r"[\w *]+[ *](\w+)(?:\[\w*\])?(?: =|;)", re.M)
_PER_CPU = re.compile(r"^DEFINE_PER_CPU\w*\(.*, (\w+)\)", re.M)


def check(port: Path) -> None:
    code = {str(file.relative_to(port)): _NOT_CODE.sub("", file.read_text())
            for file in sorted(port.rglob("*.c"))}
    defined = {file: {name for pattern in (_FUNCTION, _VARIABLE, _PER_CPU)
                      for name in pattern.findall(text)} for file, text in code.items()}
    # Not a member that has the same name, nor what the file defines for another target.
    named = {file: set(re.findall(r"(?<![\w.])(?<!->)(?<!struct )\w+", text)) - defined[file]
             for file, text in code.items()}
    uses = {file: [other for other in code if named[file] & defined[other]] for file in code}
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        raise LabError(f"{port} has a circle of calls:" + "".join(
            f"\n  {user} uses {', '.join(sorted(named[user] & defined[used]))} of {used}"
            for used, user in zip(circle, circle[1:]))) from None
