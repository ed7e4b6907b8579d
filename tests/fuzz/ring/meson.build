# SPDX-License-Identifier: MIT

threads = declare_dependency(
  compile_args: ['-fsanitize=thread', '-gline-tables-only'],
  link_args: '-fsanitize=thread',
  include_directories: [vpmu_includes, include_directories('..', '../../../tools')],
  dependencies: [dependency('fmt'), dependency('threads')])
reader = static_library('ring-reader', '../../../tools/host/ring_reader.cpp', dependencies: threads)

# In the first two, one of the writer's orderings is relaxed, which ThreadSanitizer must report.
foreach name, args : {
  'no-acquire': ['-U__ATOMIC_ACQUIRE', '-D__ATOMIC_ACQUIRE=__ATOMIC_RELAXED'],
  'no-release': ['-U__ATOMIC_RELEASE', '-D__ATOMIC_RELEASE=__ATOMIC_RELAXED'],
  'ring': [],
}
  executable(name, 'ring_test.cpp', cpp_args: args, link_with: reader, dependencies: threads)
endforeach
