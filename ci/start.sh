# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Sourced by the commands in this folder: a fresh machine may not even have Python.

# start GROUP COMMAND [ARG...]: install GROUP's packages (see vpmulab/base/packages.py), then run COMMAND.
start() {
    if [ ! -x /usr/bin/python3 ]; then
        echo "vpmu: installing python3" >&2
        sudo=sudo
        [ "$(id -u)" != 0 ] || sudo=
        $sudo apt-get -qq update >&2
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
            --no-install-recommends install python3 >&2 </dev/null
    fi
    PYTHONPATH=$(dirname "$(readlink -f "$0")")
    export PYTHONPATH
    /usr/bin/python3 -P -m vpmulab.base.setup "$1"
    command=$2
    shift 2
    exec /usr/bin/python3 -P -m "vpmulab.commands.$command" "$@"
}
