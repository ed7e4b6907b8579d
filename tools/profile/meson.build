# SPDX-License-Identifier: MIT

vpmuctl_commands += ['record', 'stat', 'top', 'break']

vpmuctl_sources += files(
  '../base/child.cpp',
  '../base/file.cpp',
  '../base/interruption.cpp',
  '../base/screen.cpp',
  '../cli/measuring.cpp',
  '../cli/time_span.cpp',
  '../cli/usage_view.cpp',
  '../host/xen_profiler.cpp',
  '../host/xen_version.cpp',
  'directory.cpp',
  'perf_preamble.cpp',
  'recording_writer.cpp',
  'ring_reader.cpp',
  'sampler_claim.cpp',
  'session.cpp',
  'usage.cpp',
)

vpmuctl_packages += ['ncursesw', 'xenforeignmemory', 'xenstore']
