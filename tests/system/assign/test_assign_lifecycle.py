# SPDX-License-Identifier: MIT
"""An assignment follows its domain through reboots, under the real libvirtd and xl."""

import json

import pytest

from vpmulab.builds import rootfs
from vpmulab.builds.xen import Variant
from vpmulab.guests import assignment, perf
from vpmulab.guests.assignment import probe, xl_create

STORED_XML = "etc/libvirt/libxl/web.xml"
XL_UUID = "0b5e3f4c-8a17-4d29-b6e0-5c7d9a1f2e38"
HOST_COUNTERS = 6


def xl_guest(name, setting):
    return f"{xl_create(name, setting)}; {probe(name)}"


@pytest.fixture(scope="module")
def libvirt():
    return assignment.run({
        "first boot": f"vpmuctl assign web --counters 4 --config; virsh start web; {probe('web')}",
        "unassigned": f"virsh start db; {probe('db')}; virsh destroy db",
        "first id": "virsh domid web",
        "reboot": f"virsh reboot web; {probe('web')}",
        "second id": "virsh domid web",
        "libvirtd restart": f"restart-libvirtd; virsh domid web; {probe('web')}",
        "reboot under the new libvirtd": f"virsh reboot web; {probe('web')}",
        "stored": f"cat /{STORED_XML}",
        "new count": "vpmuctl assign web --counters 2 --live --config",
        "new count waits": "vpmuctl show web --json",
        "destroyed while counting": "guest-run web perf record -a -c 100000 sleep 60 & sleep 0.3; "
                                    "virsh destroy web; wait; xl list",
        "re-created": f"virsh start web; {probe('web')}",
        "released": "vpmuctl release web --config; virsh shutdown web; "
                    "until virsh domstate web | grep -q 'shut off'; do sleep 0.2; done; "
                    f"virsh start web; {probe('web')}",
    }, Variant.DEBUG)


@pytest.fixture(scope="module")
def restarted_host(libvirt, tmp_path_factory):
    """A second boot, which keeps nothing of the first but the XML that libvirt stored."""
    folder = tmp_path_factory.mktemp("host")
    stored = folder / "tree" / STORED_XML
    (stored.parent / "autostart").mkdir(parents=True)
    stored.write_text(libvirt["stored"])
    (stored.parent / "autostart" / stored.name).symlink_to(f"/{STORED_XML}")
    rootfs.pack(folder / "tree", folder / "disk.cpio")
    return assignment.run({
        "autostart": f"{probe('web')}; virsh destroy web",
        "xl by uuid": f"vpmuctl assign {XL_UUID} --counters 4; "
                      + xl_guest("by-uuid", f'uuid="{XL_UUID}"'),
        "xl reboot": f"xl reboot by-uuid; {probe('by-uuid')}; xl destroy by-uuid",
        "xl released": f"vpmuctl release {XL_UUID}; " + xl_guest("released", f'uuid="{XL_UUID}"'),
        "xl vpmu=1": xl_guest("all", "vpmu=1"),
        "xl vpmu=1 state": "vpmuctl show all --json",
        "xl tighter": "vpmuctl assign all --deny instructions --config >/dev/null; "
                      f"xl reboot all; {probe('all')}",
        "xl vpmu=1 released": "vpmuctl release all --live --config >/dev/null; "
                              f"xl reboot all; {probe('all')}",
        "xl list": "vpmuctl list --json",
    }, Variant.DEBUG, overlay=folder / "disk.cpio")


def assert_counts_exactly(probed, counters):
    assert assignment.event_counters(probed) == counters, probed
    assert assignment.is_exact(probed, "instructions:u"), probed
    assert assignment.is_exact(probed, "cycles:u"), probed


def assert_has_no_pmu(probed):
    assert assignment.event_counters(probed) is None
    assert probed.count("<not supported>") == 2
    assert not perf.counts(probed)


@pytest.mark.parametrize("step", ["first boot", "reboot", "libvirtd restart",
                                  "reboot under the new libvirtd"])
def test_guest_has_its_counters(libvirt, step):
    assert_counts_exactly(libvirt[step], 4)


def test_reboot_makes_a_new_domain_and_libvirtd_restart_keeps_it(libvirt):
    assert int(libvirt["second id"]) > int(libvirt["first id"])
    assert libvirt["libvirtd restart"].startswith(libvirt["second id"])


@pytest.mark.parametrize("step", ["unassigned", "released"])
def test_guest_without_an_assignment_has_no_pmu(libvirt, step):
    assert_has_no_pmu(libvirt[step])


def test_new_count_waits_for_the_next_boot(libvirt):
    assert "waits for its next boot" in libvirt["new count"]
    shown = json.loads(libvirt["new count waits"])
    assert (shown["live"]["counters"], shown["next_boot"]["counters"]) == (4, 2)
    assert_counts_exactly(libvirt["re-created"], 2)


def test_domain_destroyed_while_sampling_is_freed(libvirt):
    output = libvirt["destroyed while counting"]
    assert "went away before the command ended" in output
    assert output.splitlines()[-2].startswith("Name")  # Only dom0's row follows.


@pytest.mark.parametrize("step", ["autostart", "xl by uuid", "xl reboot"])
def test_guest_has_its_counters_on_the_restarted_host(restarted_host, step):
    assert_counts_exactly(restarted_host[step], 4)


def test_released_uuid_gives_no_pmu(restarted_host):
    assert_has_no_pmu(restarted_host["xl released"])


def test_xls_own_setting_gives_all_counters_virtualised(restarted_host):
    assert_counts_exactly(restarted_host["xl vpmu=1"], HOST_COUNTERS)
    shown = json.loads(restarted_host["xl vpmu=1 state"])
    assert shown["vcpus"][0]["traps"] > 0
    assert shown["live"]["event_set"] == "core" and shown["next_boot"] == shown["live"]


def test_a_stored_filter_or_release_overrides_xls_own_setting(restarted_host):
    assert [event for event, _ in perf.counts(restarted_host["xl tighter"])] == ["cycles:u"]
    assert_has_no_pmu(restarted_host["xl vpmu=1 released"])
    [row] = [row for row in json.loads(restarted_host["xl list"])["domains"]
             if row["domain"]["name"] == "all"]
    assert (row["pmu"], row["live"], row["next_boot"]) == ("none", None, None)
