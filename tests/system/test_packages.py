# SPDX-License-Identifier: MIT
"""Real dpkg installs, upgrades and removes the packages: in a temporary root, and in dom0."""

import json
import os
import re
import shutil
import subprocess

import pytest

from vpmulab import apt, assignment, cache, deb, libxl, release, rootfs, sysroot, xen
from vpmulab.arch import ARM32, ARM64
from vpmulab.host import run

HOOK = "etc/libvirt/hooks/libxl.d/vpmu"
WARNING = "are not in effect"


class Root:
    """Its architecture is foreign, so scripts run outside it and are given DPKG_ROOT."""

    def __init__(self, path, arch):
        self.path = path
        (path / "var/lib/dpkg").mkdir(parents=True)
        # One of debhelper's scripts would have this machine's systemd reload.
        self.stubs = path.with_name("stubs")
        self.stubs.mkdir()
        (self.stubs / "systemctl").symlink_to("/bin/true")
        self.dpkg("--add-architecture", arch.debian)

    def dpkg(self, *arguments):
        """Returns all that it said."""
        done = subprocess.run(
            ["dpkg", f"--root={self.path}", "--log=/dev/null", "--force-script-chrootless",
             "--force-not-root", "--force-bad-path", "--force-depends", *arguments],
            env={**os.environ, "PATH": f"{self.stubs}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def files(self):
        return contents(self.path, but="var")


def contents(folder, but):
    return {str(file.relative_to(folder)): file.read_bytes() for file in cache.files_under(folder)
            if file.relative_to(folder).parts[0] != but and not file.is_symlink()}


def stock_package(arch, name):
    def download(out):
        apt.download(arch.debian, [name], out, with_dependencies=False)

    return next(cache.entry(f"stock-{name}-{arch.debian}", [apt.SUITE], download).glob("*.deb"))


def with_version(package, version, folder, keep_scripts=True):
    """Debian's own scripts don't heed DPKG_ROOT, and would update this machine's GRUB."""
    tree = folder / "repacked"
    run("dpkg-deb", "--raw-extract", package, tree)
    for script in [] if keep_scripts else tree.glob("DEBIAN/p*"):
        script.unlink()
    run("sed", "-i", f"s/^Version: .*/Version: {version}/", tree / "DEBIAN/control")
    result = folder / f"{package.name.split('_')[0]}_{version}.deb"
    run("dpkg-deb", "-Znone", "--root-owner-group", "--build", tree, result)
    shutil.rmtree(tree)
    return result


def payload(package, folder):
    deb.extract(package, folder / "payload")
    files = contents(folder / "payload", but="")
    shutil.rmtree(folder / "payload")
    return files


@pytest.mark.parametrize("arch", [ARM64, ARM32], ids=["arm64", "armhf"])
@pytest.mark.parametrize("part, stock_name", [(xen, "xen-hypervisor-4.17-{}"),
                                              (libxl, "libxenmisc4.17")], ids=["xen", "libxl"])
def test_takes_the_place_of_debians_until_it_is_removed(arch, part, stock_name, tmp_path):
    ours = part.package(arch)
    name, version, _ = ours.name.split("_")
    debians = stock_package(arch, stock_name.format(arch.debian))
    root = Root(tmp_path / "root", arch)
    root.dpkg("--install", with_version(debians, version.partition("+xen")[2], tmp_path, False))
    before, wanted = root.files(), payload(ours, tmp_path)
    taken_over = before.keys() & wanted.keys()
    assert taken_over and any(before[file] != wanted[file] for file in taken_over)

    def check_in_effect():
        files = root.files()
        assert wanted.items() <= files.items()
        assert set(before.values()) <= set(files.values())
        # ldconfig would take a second libxenlight* for the newer.
        assert sum("/libxenlight.so" in file for file in files) <= 1

    assert WARNING not in root.dpkg("--install", ours)
    check_in_effect()
    assert WARNING in root.dpkg("--install", with_version(debians, "4.17.99-1", tmp_path, False))
    check_in_effect()
    assert WARNING in root.dpkg("--install", with_version(ours, "99", tmp_path))
    check_in_effect()

    root.dpkg("--remove", f"{name}:{arch.debian}")
    assert root.files() == before
    assert (root.path / "var/lib/dpkg/diversions").read_text() == ""


def test_vpmuctl_keeps_an_edited_hook_and_leaves_its_service_off(tmp_path):
    package = release.vpmuctl(ARM64)
    root = Root(tmp_path / "root", ARM64)
    root.dpkg("--install", package)
    assert {"usr/bin/vpmuctl", HOOK, "lib/systemd/system/vpmu-serve.service",
            "usr/share/man/man8/vpmuctl.8.gz",
            "usr/share/bash-completion/completions/vpmuctl"} <= root.files().keys()
    assert (root.path / HOOK).stat().st_mode & 0o777 == 0o755
    assert not list(root.path.glob("etc/systemd/**/*.service"))

    (root.path / HOOK).write_text("edited")
    root.dpkg("--install", with_version(package, "99", tmp_path))
    root.dpkg("--remove", "vpmuctl:arm64")
    assert root.files() == {HOOK: b"edited"}
    root.dpkg("--purge", "vpmuctl:arm64")
    assert root.files() == {}


@pytest.mark.parametrize("arch", [ARM64, ARM32], ids=["arm64", "armhf"])
def test_vpmuctl_depends_on_its_libraries(arch):
    depends = run("dpkg-deb", "--field", release.vpmuctl(arch), "Depends").split(", ")
    assert {"libc6", "libstdc++6", "libvirt0", "libxencall1", "libmicrohttpd12"} <= \
        {entry.split()[0] for entry in depends}


@pytest.mark.parametrize("arch", [ARM64, ARM32], ids=["arm64", "armhf"])
def test_apt_can_install_them_beside_debians_xen_and_libvirt(arch):
    ours = [xen.package(arch), libxl.package(arch), release.vpmuctl(arch)]
    beside = [f"xen-system-{arch.debian}", "libvirt-daemon-system", "libvirt-daemon-driver-xen"]

    def simulate(out):
        (out / "plan").write_text(
            apt.on_empty_system(arch.debian, out, "install", "--simulate", *ours, *beside))

    # Kept, so that a run with a full cache needs no network.
    fields = [run("dpkg-deb", "--field", package) for package in ours]
    plan = cache.entry(f"apt-plan-{arch.debian}", [*fields, *beside], simulate) / "plan"
    assert {*(package.name.split("_")[0] for package in ours), *beside, "libxenmisc4.17"} <= \
        set(re.findall(r"^Conf (\S+)", plan.read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def dom0(tmp_path_factory):
    """Debian's dpkg at work on vpmuctl, in a dom0 whose guest has an assignment."""
    folder = tmp_path_factory.mktemp("dom0")
    tree, package = folder / "tree", release.vpmuctl(ARM64)
    programs = ["bin/tar", *(f"usr/bin/dpkg{part}" for part in ("", "-deb", "-query", "-split"))]
    rootfs.copy_programs(ARM64, sysroot.path(ARM64), programs, tree)
    (tree / "bin/tar").rename(tree / "usr/bin/tar")  # Ahead of busybox's.
    (tree / "var/lib/dpkg").mkdir(parents=True)
    deb.install(package, tree / "old.deb")
    deb.install(with_version(package, "99", folder), tree / "new.deb")
    rootfs.pack(tree, folder / "dpkg.cpio")

    # The lab's dom0 has the libraries, but no record of their packages.
    dpkg = "dpkg --force-depends --force-bad-path >/dev/null 2>/tmp/said"
    show = "vpmuctl show web --json"
    stop, start = "virsh -q destroy web", "virsh -q start --paused web"
    return assignment.run({
        "set-up": f"d() {{ {dpkg} \"$@\" || {{ cat /tmp/said; false; }}; }}; d --install /old.deb; "
                  "vpmuctl assign web --counters 4 --config; virsh start --paused web",
        "upgrade": "d --install /new.deb; dpkg --status vpmuctl",
        "upgraded": show,
        "remove": f"{stop}; d --remove vpmuctl; test ! -e /usr/bin/vpmuctl; test -e /{HOOK}",
        "start without it": start,
        "purge": f"d --purge vpmuctl; test ! -e /{HOOK}; d --install /new.deb",
        "started without it": show,
        "restart": f"restart-libvirtd; {stop}; {start}",
        "installed again": show,
    }, overlay=folder / "dpkg.cpio")


def test_an_upgrade_keeps_a_running_guests_assignment(dom0):
    assert "Version: 99\n" in dom0["upgrade"]
    shown = json.loads(dom0["upgraded"])
    assert (shown["live"]["counters"], shown["next_boot"]["counters"]) == (4, 4)


def test_a_guest_starts_without_vpmuctl_and_its_assignment_outlasts_a_purge(dom0):
    shown = json.loads(dom0["started without it"])
    assert shown["live"] is None and shown["next_boot"]["counters"] == 4
    assert json.loads(dom0["installed again"])["live"]["counters"] == 4
