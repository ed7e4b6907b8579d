# SPDX-License-Identifier: MIT
"""The architectures that guests' programs are built for, and what each tool calls them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arch:
    name: str  # Xen's, and the lab's.
    debian: str  # Empty if Debian 12 has no packages for it, and so no kernel or loader.
    triplet: str
    family: str  # Meson's and QEMU's.
    uname: str
    kernel_flavour: str
    loader: str
    frame_flags: tuple[str, ...]  # For the frames that Linux's perf follows, in every function.
    programs: tuple[str, ...]  # Patterns for its sources in guest/linux.
    perf_arch: str = ""  # Linux's ARCH, if the lab builds perf for it.

    def tool(self, name: str) -> str:
        return f"{self.triplet}-{name}"


ARM64 = Arch("arm64", "arm64", "aarch64-linux-gnu", "aarch64", "aarch64", "arm64",
             "lib/ld-linux-aarch64.so.1", ("-mno-omit-leaf-frame-pointer",), ("*.c", "arm64/*.c"))
ARM32 = Arch("arm32", "armhf", "arm-linux-gnueabihf", "arm", "armv7l", "armmp-lpae",
             "lib/ld-linux-armhf.so.3", ("-marm", "-mapcs-frame"), ("*.c",))
# Only for packages: no guest of the lab's is one.
AMD64 = Arch("amd64", "amd64", "x86_64-linux-gnu", "x86_64", "x86_64", "", "", (), ())

ON_BOARDS = ("relay.c", "boards/*.c")
PPC64EL = Arch("ppc64el", "ppc64el", "powerpc64le-linux-gnu", "ppc64", "ppc64le", "powerpc64le",
               "lib64/ld64.so.2", (), (*ON_BOARDS, "ppc/*.[cS]"))
PPC32 = Arch("ppc32", "", "powerpc-linux-gnu", "ppc", "ppc", "", "", (), PPC64EL.programs,
             perf_arch="powerpc")
SPARC64 = Arch("sparc64", "", "sparc64-linux-gnu", "sparc64", "sparc64", "", "", (),
               (*ON_BOARDS, "sparc/*.[cS]"))

ARCHES = [ARM64, ARM32, PPC64EL, PPC32, SPARC64]
