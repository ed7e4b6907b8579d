# SPDX-License-Identifier: MIT
"""Every Debian package that the commands in ci/ install on the machine."""

# To build and boot: ci/build, ci/lab and ci/demo.
LAB = [
    "acpica-tools",
    "autoconf",
    "autotools-dev",
    "bison",
    "ccache",
    "cpio",
    "dpkg-dev",
    "flex",
    "g++",
    "g++-aarch64-linux-gnu",
    "g++-arm-linux-gnueabihf",
    "libc6-dev-arm64-cross",
    "libc6-dev-armhf-cross",
    "make",
    "meson",
    "patch",
    "pkgconf",
    "python3-libfdt",
    "xz-utils",
]

# For ci/test and ci/lint, besides.
CHECKS = [
    "chromium",
    "clang-format",
    "clang-tidy",
    "flake8",
    "git",
    "golang-go",
    "libcli11-dev",
    "libelf-dev",
    "libgmock-dev",
    "libgtest-dev",
    "libmicrohttpd-dev",
    "libncurses-dev",
    "libprotozero-dev",
    "libpugixml-dev",
    "libspdlog-dev",
    "libvirt-dev",
    "libxen-dev",
    "linux-perf",
    "mypy",
    "nlohmann-json3-dev",
    "prometheus-cpp-dev",
    "python3-pytest",
    "python3-pytest-xdist",
    "shellcheck",
    "time",
    "tmux",
    "uuid-dev",
    "zlib1g-dev",
]

# Unpacked into the cache by the tests that run them: installing one would start its service.
UNPACKED = ["prometheus"]

GROUPS = {"lab": LAB, "checks": LAB + CHECKS}

# From the backports suite, each with the oldest version that will do.
BACKPORTED = {"qemu-system-arm": "1:10"}
