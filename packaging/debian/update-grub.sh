# SPDX-License-Identifier: MIT
# shellcheck shell=sh
if [ -z "$DPKG_ROOT" ] && [ -d /boot/grub ] && command -v update-grub >/dev/null; then
    update-grub || echo "$DPKG_MAINTSCRIPT_PACKAGE: warning: GRUB's menu was not updated" >&2
fi
