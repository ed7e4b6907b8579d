# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# vpmuctl completes its own words, from the tables that also drive its parser.

_vpmuctl() {
    local candidate
    COMPREPLY=()
    while IFS= read -r candidate; do
        # A domain's name must reach the command line as one inert word.
        [[ $candidate =~ ^[[:alnum:]_.,-]+$ ]] || printf -v candidate %q "$candidate"
        COMPREPLY+=("$candidate")
    done < <(printf '%s\n' "${COMP_WORDS[@]:1:COMP_CWORD}" | "$1" complete 2>/dev/null)
}
complete -o default -F _vpmuctl vpmuctl
