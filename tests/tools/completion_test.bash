#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: completion_test.bash COMPLETION_SCRIPT VPMUCTL
set -eu
# shellcheck source=tools/completion.bash
. "$1"

# expect CANDIDATES PROGRAM WORD...
expect() {
    COMP_WORDS=("${@:2}")
    COMP_CWORD=$(($# - 2))
    _vpmuctl "$2"
    if [[ ${COMPREPLY[*]} != "$1" ]]; then
        echo "${*:3}: got '${COMPREPLY[*]}', not '$1'" >&2
        exit 1
    fi
}

expect 'release' "$2" rel
expect '--physical' "$2" assign web --ph
expect 'cycles,instructions' "$2" assign web --deny cycles,inst

# A hostile name must come back as itself when the shell reads the completed line.
name='a b";$'"(false)'*"
offers_hostile_name() { printf '%s\n' "$name"; }
COMP_WORDS=(vpmuctl show '')
COMP_CWORD=2
_vpmuctl offers_hostile_name
eval "set -- ${COMPREPLY[*]}"
[[ $# == 1 && $1 == "$name" ]]
