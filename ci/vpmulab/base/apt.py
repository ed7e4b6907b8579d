# SPDX-License-Identifier: MIT
"""A private apt state: sources, backports and other architectures, from the machine's mirror.

The machine's own source lists and architectures are left alone.
"""

import functools
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import cache
from .host import LabError, Word, run, run_as_root, say

SUITE = "bookworm"
BACKPORTS = f"{SUITE}-backports"
SECURITY = f"{SUITE}-security"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def native_architecture() -> str:
    return run("dpkg", "--print-architecture").strip()


def is_older(version: str, other: str) -> bool:
    return subprocess.call(["dpkg", "--compare-versions", version, "lt", other]) == 0


def mirror_of(suite: str) -> str | None:
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI)",
                "Origin: Debian", f"Codename: {suite}").split()
    return found[0] if found else None


def _sources(other_suite: str | None) -> str:
    if mirror_of(SUITE) is None:
        run_as_root("apt-get", "update")  # A fresh machine has no lists to tell its mirror by.
    mirror = mirror_of(SUITE)
    if mirror is None:
        raise LabError(f"apt has no source for Debian 12 ({SUITE}), which the lab is built from")
    if other_suite:
        return f"deb-src [signed-by={KEYRING}] {mirror} {other_suite} main\n"
    suites = {SUITE: mirror, BACKPORTS: mirror, SECURITY: mirror_of(SECURITY)}
    return "".join(f"{kind} [signed-by={KEYRING}] {uri} {suite} main\n"
                   for suite, uri in suites.items() if uri for kind in ("deb", "deb-src"))


@functools.cache
def _updated_config(architecture: str, other_suite: str | None) -> Path:
    """Fetch the lists, once in a run: old versions leave the archive."""
    state = cache.ROOT / "apt" / (other_suite or architecture)
    for folder in ("lists/partial", "empty"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "sources.list").write_text(_sources(other_suite))
    config = state / "apt.conf"
    config.write_text(f"""
        #clear APT::Architectures;
        #clear APT::Update;
        APT::Architecture "{architecture}";
        APT::Architectures "{architecture}";
        APT::Install-Recommends "false";
        Acquire::Languages "none";
        Acquire::Retries "3";
        Dir::Etc::SourceList "{state}/sources.list";
        Dir::Etc::SourceParts "{state}/empty";
        Dir::Etc::Preferences "/dev/null";
        Dir::Etc::PreferencesParts "{state}/empty";
        Dir::State::Lists "{state}/lists";
        Dir::Cache::pkgcache "";
        Dir::Cache::srcpkgcache "";
    """)
    say(f"fetching Debian's package lists for {state.name}")
    run("apt-get", "-c", config, "-o", f"Dir::Cache={state}", "--error-on=any", "update")
    return config


@contextmanager
def options(architecture: str | None = None, suite: str = SUITE) -> Iterator[list[str]]:
    """Hold the private state, and give the options that make apt-get or apt-cache use it.

    Another suite has a state of its own, with its sources and nothing that could be installed.
    """
    architecture = architecture or native_architecture()
    other_suite = None if suite == SUITE else suite
    with cache.lock(f"apt-{other_suite or architecture}"):
        yield ["-c", str(_updated_config(architecture, other_suite))]


def unpack_source(package: str, destination: Path, suite: str = SUITE) -> None:
    """Unpack a source package, with Debian's patches, as the new folder `destination`.

    It is the point release's version: our patches need a base that security updates don't move.
    """
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder, \
            options(suite=suite) as private:
        run("apt-get", *private, "source", "--download-only", "--only-source", f"{package}/{suite}",
            cwd=Path(folder))
        run("dpkg-source", "--no-copy", "-x", *Path(folder).glob("*.dsc"), destination)


def dependencies(architecture: str, package: str) -> list[str]:
    with options(architecture) as private:
        lines = run("apt-cache", *private, "depends", "--important", package).splitlines()
    return [line.split()[-1] for line in lines[1:]]


def on_empty_system(architecture: str, folder: Path, *words: Word) -> str:
    """Run apt-get as if nothing were installed. What it downloads lands in `folder`."""
    (folder / "partial").mkdir(parents=True)
    (folder / "status").touch()
    with options(architecture) as private:
        return run("apt-get", *private, "-o", f"Dir::State::status={folder}/status",
                   "-o", f"Dir::State::extended_states={folder}/extended_states",
                   "-o", f"Dir::Cache::archives={folder}", "-o", "Debug::NoLocking=true",
                   *words, cwd=folder)


def download(architecture: str, packages: Sequence[str], folder: Path,
             with_dependencies: bool = True) -> list[Path]:
    action = ["install", "--download-only", "--yes"] if with_dependencies else ["download"]
    on_empty_system(architecture, folder, *action, *packages)
    return sorted(folder.glob("*.deb"))


def extract(architecture: str, packages: Sequence[str], root: Path,
            with_dependencies: bool = True) -> None:
    """Unpack binary packages into `root`. No script of theirs runs, so root is not needed."""
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as folder:
        for package in download(architecture, packages, Path(folder), with_dependencies):
            run("dpkg-deb", "--extract", package, root)
