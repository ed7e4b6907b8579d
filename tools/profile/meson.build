# SPDX-License-Identifier: MIT

vpmuctl_sources += files(
  '../base/file.cpp',
  '../base/interruption.cpp',
  '../cli/measuring.cpp',
  '../host/xen_profiler.cpp',
  'directory.cpp',
  'perf_preamble.cpp',
  'recording_writer.cpp',
  'ring_reader.cpp',
  'sampler_claim.cpp',
  'session.cpp',
  'usage.cpp',
)

vpmuctl_packages += ['xenforeignmemory', 'xenstore']
