# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# The soak's steps, in dom0. ci/vpmulab/endurance/soak.py writes the script that calls them, and reads the
# lines that begin with "soak". Under -icount, times here are counts of instructions.

sampler=
client=

# await SECONDS COMMAND...: fails if COMMAND has not succeeded by then.
await() {
    local tries=$(($1 * 20))
    shift
    until "$@"; do
        [ $((tries -= 1)) -gt 0 ] || return 1
        usleep 50000
    done
}

# shellcheck disable=SC3028 # Debian's busybox has it.
microseconds() {
    local now="$EPOCHREALTIME"
    echo "${now%.*}${now#*.}"
}

# Xen's domains with NAME's UUID, whether libvirt knows of them or not.
ids() {
    soak-probe domains | sed -n "s/ $(cat "/soak/$1.uuid")//p"
}

is_gone() { [ -z "$(ids "$1")" ]; }
is_dead() { [ ! -e "/proc/$1" ]; }
has_sampler() { [ "$(soak-probe sampler)" = "$1" ]; }
has_sampler_or_died() { has_sampler "$sampler" || is_dead "$sampler"; }

# libvirtd writes this file once the new domain runs.
has_successor() {
    local line
    line=$(grep -s '<domain ' "/run/libvirt/libxl/$1.xml") && [ "${line#*" id='$2'"}" = "$line" ]
}

has_successor_or_struck() { [ -e /tmp/struck ] || has_successor "$@"; }

# The sampler's owner must have lasted until now, unless it was killed.
end_sampler() {
    local status=0
    [ -n "$sampler" ] || return 0
    kill "-$1" "$sampler" 2>/dev/null
    wait "$sampler" || status=$?
    [ -z "$client" ] || kill "$client" 2>/dev/null
    cat /tmp/sampler.log
    echo "soak sampler-ended $1 $status"
    sampler=
    client=
}

do_sample() {
    sampler_command=$1
    if [ "$1" = record ]; then
        vpmuctl record -a -g -F 997 -o /tmp/soak.data >/dev/null 2>/tmp/sampler.log &
        sampler=$!
    else
        : >/tmp/listening
        vpmuctl serve -F 997 --max-seconds 3600 >/tmp/listening 2>/tmp/sampler.log &
        sampler=$!
        until [ -s /tmp/listening ] || is_dead "$sampler"; do usleep 20000; done
        wget -q -O /dev/null 'http://127.0.0.1:9717/debug/pprof/profile?seconds=3600' 2>/dev/null &
        client=$!
    fi
    await 10 has_sampler_or_died && has_sampler "$sampler"
}

do_store() { vpmuctl assign "$@" --config; }
do_change() { vpmuctl assign "$@" --live; }
do_both() { vpmuctl assign "$@" --live --config; }
do_release() { vpmuctl release "$1" --live; }
do_start() { virsh start "$1"; }
do_destroy() { virsh destroy "$1" && await 10 is_gone "$1"; }

# virsh takes this host for one with a single CPU.
do_pin() { xl vcpu-pin "$1" 0 "$2"; }

do_reboot() {
    local id
    id=$(ids "$1")
    soak-probe reboot "$id" && await 10 has_successor_or_struck "$1" "$id" &&
        has_successor "$1" "$id"
}

# What an operator does about a domain that libvirtd was starting or stopping when it died.
clear_away() {
    local id
    virsh destroy "$1"
    for id in $(ids "$1"); do
        xl destroy "$id"
    done
    await 10 is_gone "$1"
}

redo_start() {
    local id
    id=$(ids "$1")
    if [ -z "$id" ] || [ "$id" != "$(virsh domid "$1")" ]; then
        clear_away "$1" && do_start "$1"
    fi
}

redo_reboot() { clear_away "$1" && do_start "$1"; }
redo_destroy() { clear_away "$1"; }
redo_sample() { :; } # revive has done it.

# Every vpmuctl: the command, the hook and the sampler's owner.
kill_vpmuctl() {
    # shellcheck disable=SC2046
    kill -KILL $(pidof vpmuctl) 2>/dev/null
}

kill_libvirtd() { kill -KILL "$(cat /run/libvirtd.pid)"; }

# In a process of its own. It goes ahead of the step for the CPU, or the kill would come late.
kill_after() {
    must renice -n -20 -p $$
    usleep "$1"
    "kill_$2"
    : >/tmp/struck
}

revive_vpmuctl() {
    end_sampler KILL
    do_sample "$sampler_command"
}

revive_libvirtd() {
    await 10 is_dead "$(cat /run/libvirtd.pid)" && libvirtd --daemon
}

# The output is shown only if it fails.
quietly() {
    "$@" >/tmp/output 2>&1 && return
    local status=$?
    cat /tmp/output
    return $status
}

must() {
    "$@" || {
        echo "$* failed with status $?"
        exit 1
    }
}

look() {
    echo "soak listed $1 $(vpmuctl list --json | tr -d ' \n')"
}

done_with() {
    local id=
    case $2 in start | reboot | release) id=$(ids "$3") ;; esac
    must has_sampler "$sampler"
    echo "soak done $1 $id"
}

# step NUMBER KIND ARGUMENT...
step() {
    local number="$1" kind="$2" began
    shift 2
    began=$(microseconds)
    must quietly "do_$kind" "$@"
    echo $(($(microseconds) - began)) >"/tmp/$kind.time"
    done_with "$number" "$kind" "$@"
}

# strike VICTIM PERMILLE NUMBER KIND ARGUMENT...: the same, but VICTIM is killed after that part
# of the time that the last such step took. Then it is brought back, and the step is done again.
strike() {
    local victim="$1" delay=$(($(cat "/tmp/$4.time") * $2 / 1000)) number="$3" kind="$4"
    local killer status=0 again
    shift 4
    sh -c ". /soak/steps.sh; kill_after $delay $victim" &
    killer=$!
    quietly "do_$kind" "$@" || status=$?
    must wait $killer
    rm /tmp/struck
    echo "soak struck $number $status"
    must "revive_$victim"
    look "$number"
    again=$(command -v "redo_$kind") || again=do_$kind
    must quietly "$again" "$@"
    done_with "$number" "$kind" "$@"
}

# libvirtd dies where it has forgotten the domain, and has yet to run vpmu's hook for "release".
destroy_at_the_worst_moment() {
    local hook=/etc/libvirt/hooks/libxl.d/a-kill
    cat >$hook <<'END'
#!/bin/sh
[ "$2" != release ] || kill -KILL $PPID
END
    chmod +x $hook
    ! virsh destroy "$1" >/dev/null 2>&1 && rm $hook && revive_libvirtd
}

# Once the lease of a killed owner has run out, which is also as long as `serve` keeps counting.
settle() {
    sleep 60
    must await 10 has_sampler free
}

# The debugger takes its figures at the key, which means nothing to Xen.
checkpoint() {
    xl debug-keys '~'
    echo "soak checkpoint $1 $(soak-probe sampler) $(soak-probe assignments)" \
        "$(soak-probe domains | wc -l)"
}
