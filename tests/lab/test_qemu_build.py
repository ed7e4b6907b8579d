# SPDX-License-Identifier: MIT
import pytest

from vpmulab.base.host import LabError
from vpmulab.builds import qemu

TREE = "/home/me/.cache/vpmu/qemu-vpmu/scratch/tree"


def test_only_warnings_in_our_files_count():
    ours = ["../vpmu/ppc.c:1:2: warning: one", "include/system/vpmu.h:3:4: warning: two"]
    log = [ours[0], f"{TREE}/{ours[1]}", f"{TREE}/include/tcg/tcg-cond.h:5:6: warning: three",
           "../tcg/tcg.c:7:8: warning: four", "[9/10] Compiling C object vpmu_ppc.c.o"]
    assert qemu.our_warnings("\n".join(log)) == ours


def test_developers_folder_must_hold_the_program(tmp_path, monkeypatch):
    monkeypatch.setenv("VPMU_QEMU", str(tmp_path))
    (tmp_path / "qemu-system-ppc64").touch()
    assert qemu.binary("ppc64") == tmp_path / "qemu-system-ppc64"
    with pytest.raises(LabError, match="holds no qemu-system-sparc64"):
        qemu.binary("sparc64")
