# SPDX-License-Identifier: MIT
"""The newest source that Debian 12 has of a package, security updates included.

A mirror may list a source that it does not serve. Each download is kept, so that the choice never
goes back to an older version.
"""

import functools
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from . import apt, cache
from .host import LabError, run, say


def newest_first(versions: Iterable[str]) -> list[str]:
    def order(first: str, second: str) -> int:
        return 1 if apt.is_older(first, second) else -1

    return sorted(set(versions), key=functools.cmp_to_key(order))


def listed(package: str, kind: str) -> list[str]:
    """Versions in the lists of one kind, Sources or Packages, without a binary rebuild's suffix."""
    with apt.options() as private:
        table = run("apt-cache", *private, "madison", package)
    row = rf"\| +(\S+?)(?:\+b\d+)? \| \S+ (?:{apt.SUITE}|{apt.SECURITY})/main .*{kind}$"
    return re.findall(row, table, re.MULTILINE)


def _folder(package: str) -> Path:
    return cache.ROOT / "sources" / package


def _kept(package: str) -> dict[str, Path]:
    return {dsc.parent.name: dsc for dsc in _folder(package).glob("*/*.dsc")}


def _download(package: str, version: str) -> None:
    _folder(package).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache.ROOT) as scratch, apt.options() as private:
        files = Path(scratch, "files")
        files.mkdir()
        run("apt-get", *private, "source", "--download-only", "--only-source",
            f"{package}={version}", cwd=files)
        files.rename(_folder(package) / version)


def refresh(package: str) -> Path:
    """Ask the mirror, and return the .dsc of the newest source that is kept or that downloads."""
    with cache.lock("sources"):
        for version in newest_first([*listed(package, "Sources"), *_kept(package)]):
            try:
                if version not in _kept(package):
                    _download(package, version)
                return _kept(package)[version]
            except LabError as error:
                cause = re.search(r"^E: (.*)", str(error), re.MULTILINE)
                say(f"the source of {package} {version} does not download: "
                    f"{cause[1] if cause else error}")
    raise LabError(f"the mirror serves no source of {package} for {apt.SUITE} or {apt.SECURITY}")


def newest(package: str) -> Path:
    """As `refresh`, but with no need of the network once there is one."""
    kept = _kept(package)
    return kept[newest_first(kept)[0]] if kept else refresh(package)
