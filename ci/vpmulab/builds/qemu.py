# SPDX-License-Identifier: MIT
"""Builds QEMU, as the host of vpmu for PowerPC and SPARC, from Debian's source package."""

import functools
import json
import os
import re
import shutil
from pathlib import Path

from ..base import apt, cache, ccache
from ..base.host import JOBS, REPO, LabError, run

PORT = REPO / "hv/qemu"
FIRMWARE = Path("/usr/share/qemu")
OVERRIDE = "VPMU_QEMU"
SOURCE_SUITE = "trixie"  # Backports has QEMU 10's binaries, but not their source.

# Each emulator's machines. Nothing else is built.
MACHINES = {"ppc64": ["PSERIES", "MAC_NEWWORLD", "E500PLAT"], "sparc64": ["SUN4U", "NIAGARA"]}
CONFIGURE = [
    f"--target-list={','.join(f'{name}-softmmu' for name in MACHINES)}",
    "--without-default-features", "--without-default-devices",
    *(f"--with-devices-{name}=lab" for name in MACHINES),
    "--disable-download", "--enable-fdt=system", "--disable-debug-info", "--disable-install-blobs",
    "--disable-werror", "-Doptimization=1", "--disable-docs", "--disable-tools"]


def binary(name: str, stock: bool = False) -> Path:
    """qemu-system-NAME with vpmu, or as Debian's source is."""
    if stock or not (folder := os.environ.get(OVERRIDE)):
        return build(stock) / f"qemu-system-{name}"
    program = Path(folder).absolute() / f"qemu-system-{name}"
    if not program.is_file():
        raise LabError(f"{OVERRIDE} names {folder}, which holds no {program.name}")
    return program


@functools.cache
def build(stock: bool = False) -> Path:
    """The build folder, inside its source tree, without its objects."""
    inputs: list[str | Path] = [_source().parent.name, Path(__file__)]
    if not stock:
        for path in cache.files_under(REPO / "vpmu", PORT):
            inputs += [str(path.relative_to(REPO)), path]
    return cache.entry("qemu-stock" if stock else "qemu-vpmu", inputs,
                       lambda out: _compile(out / "tree", stock)) / "tree/build"


def compile_commands() -> list[dict[str, str]]:
    """compile_commands.json, with the paths that the tree has had since it entered the cache."""
    text = (build() / "compile_commands.json").read_text()
    built_in = Path(json.loads(text)[0]["directory"]).parent
    commands: list[dict[str, str]] = json.loads(text.replace(str(built_in), str(build().parent)))
    return commands


def our_warnings(log: str) -> list[str]:
    """Those in vpmu's files. QEMU's own are not ours to keep clean."""
    within_tree = re.sub(r"^/.*?/scratch/tree/", "", log, flags=re.MULTILINE)
    return re.findall(r"^\S*vpmu\S*: warning: .*", within_tree, re.MULTILINE)


def _source() -> Path:
    def unpack(out: Path) -> None:
        apt.unpack_source("qemu", out / "tree", SOURCE_SUITE)
        shutil.rmtree(out / "tree/roms")  # The firmware comes from Debian's binary package.

    return cache.entry("qemu-source", [SOURCE_SUITE], unpack) / "tree"


def _meson() -> Path:
    """A newer Meson than the machine's, which stays as it is."""
    def unpack(out: Path) -> None:
        apt.extract(apt.native_architecture(), [f"meson/{apt.BACKPORTS}"], out / "root",
                    with_dependencies=False)

    return cache.entry("meson", [apt.BACKPORTS], unpack) / "root/usr/lib/python3/dist-packages"


def _compile(tree: Path, stock: bool) -> None:
    run("cp", "-a", _source(), tree)
    if not stock:
        run(PORT / "install", tree)
    for name, machines in MACHINES.items():
        (tree / f"configs/devices/{name}-softmmu/lab.mak").write_text(
            "".join(f"CONFIG_{machine}=y\n" for machine in machines))
    folder = tree / "build"
    folder.mkdir()
    env = {**ccache.environment(depend_mode=True), "CCACHE_BASEDIR": str(tree),
           "PYTHONPATH": str(_meson())}
    run("../configure", *CONFIGURE, cwd=folder, env=env)
    log = run("ninja", f"-j{JOBS}", *(f"qemu-system-{name}" for name in MACHINES), cwd=folder,
              env=env)
    if warnings := our_warnings(log):
        raise LabError("vpmu's files drew warnings in QEMU's build:\n" + "\n".join(warnings))
    for leftover in folder.rglob("*.[oa]"):
        leftover.unlink()
