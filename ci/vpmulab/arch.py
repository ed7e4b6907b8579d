# SPDX-License-Identifier: MIT
"""Arm's two widths, and what each tool calls them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arch:
    name: str  # Xen's, and the lab's.
    debian: str
    triplet: str
    family: str  # Meson's and QEMU's.
    uname: str
    kernel_flavour: str
    loader: str
    frame_flags: tuple[str, ...]  # For the frames that Linux's perf follows, in every function.

    def tool(self, name: str) -> str:
        return f"{self.triplet}-{name}"


ARM64 = Arch("arm64", "arm64", "aarch64-linux-gnu", "aarch64", "aarch64", "arm64",
             "lib/ld-linux-aarch64.so.1", ("-mno-omit-leaf-frame-pointer",))
ARM32 = Arch("arm32", "armhf", "arm-linux-gnueabihf", "arm", "armv7l", "armmp-lpae",
             "lib/ld-linux-armhf.so.3", ("-marm", "-mapcs-frame"))
ARCHES = [ARM64, ARM32]
