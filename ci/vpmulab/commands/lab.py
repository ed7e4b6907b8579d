# SPDX-License-Identifier: MIT
"""Boot a target, run COMMAND there (a shell if none), and exit with its status."""

import argparse
import sys
from pathlib import Path

from .. import host, linux, qemu, targets, toolstack, xen
from ..machine import Machine, System, Xen

LAB_FAILED = 125  # As in env and timeout, so that it stands apart from the command's status.


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder")
    return Path(text)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/lab", description=__doc__, allow_abbrev=False,
                                     usage="%(prog)s TARGET [OPTION...] [-- COMMAND...]")
    add = parser.add_argument
    add("target", type=targets.parse, metavar="TARGET", help=" ".join(targets.BUILT))
    add("--share", type=_folder, metavar="DIR", help="copy DIR's files to /share")
    add("--cpu", type=str.lower, metavar="MODEL",
        help="QEMU's CPU model (default: cortex-a57, or for armv7 cortex-a15)")
    add("--cpus", type=_positive, default=1, metavar="N", help="physical CPUs (default: 1)")
    add("--gic", type=int, choices=(2, 3), help="GIC version (default: 3, or for armv7 2)")
    add("--no-icount", action="store_true",
        help="run in real time: faster, but instructions are not counted and runs differ")
    add("--bare", action="store_true", help="boot Linux without a hypervisor")
    add("--xen", choices=[variant.value for variant in xen.Variant], default="vpmu",
        help="which hypervisor to boot (default: %(default)s)")
    add("--xen-args", default="", metavar="TEXT", help="add to Xen's command line")
    add("--timeout", type=_positive, metavar="SECONDS", help="give up on COMMAND after this long")
    add("--log", type=Path, metavar="FILE", help="save the whole console of COMMAND's boot")
    split = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:split], argparse.Namespace(command=words[split + 1:]))


def _system(options: argparse.Namespace, machine: Machine) -> System:
    if options.bare:
        return linux.domain(options.command, memory_mib=1024, share=options.share,
                            arch=machine.arch)
    dom0 = toolstack.dom0(options.command, counters=machine.counters, vcpus=options.cpus,
                          share=options.share, arch=machine.arch)
    return Xen(xen.build(xen.Variant(options.xen), machine.arch).image, dom0,
               cmdline=options.xen_args)


def _relay(_domid: int, line: str) -> None:
    streams = {"out": sys.stdout.buffer, "err": sys.stderr.buffer}
    if (record := linux.parse_record(line)) and (stream := streams.get(record[0])):
        stream.write(record[1])
        stream.flush()


def main() -> int:
    options = _parse(sys.argv[1:])
    usual = targets.BUILT[options.target]
    machine = Machine(options.cpu or usual.cpu, options.cpus, options.gic or usual.gic,
                      icount=not options.no_icount, arch=usual.arch)
    system = _system(options, machine)
    if not options.command:
        host.say("booting; leave with exit, or Ctrl-A X")
        return qemu.interact(system, machine)
    console = qemu.boot(system, machine, options.timeout, _relay)
    if options.log:
        options.log.write_text(console.raw)
    return linux.result(console).status


if __name__ == "__main__":
    host.main(main, LAB_FAILED)
