# SPDX-License-Identifier: MIT

vpmuctl_commands += ['record', 'stat', 'top', 'break']

vpmuctl_sources += files(
  '../base/child.cpp',
  '../base/file.cpp',
  '../base/interruption.cpp',
  '../cli/measuring.cpp',
  '../cli/time_span.cpp',
  '../cli/usage_view.cpp',
  '../host/profiler.cpp',
  '../host/qemu_profiler.cpp',
  '../host/qemu_sampler.cpp',
  '../host/ring_reader.cpp',
  '../host/xen_profiler.cpp',
  '../host/xen_version.cpp',
  'directory.cpp',
  'perf_preamble.cpp',
  'recording_writer.cpp',
  'sampler_claim.cpp',
  'session.cpp',
  'usage.cpp',
)

vpmuctl_lone_sources += files('../base/screen.cpp')

vpmuctl_packages += ['gnutls', 'ncursesw', 'xenforeignmemory', 'xenstore']
