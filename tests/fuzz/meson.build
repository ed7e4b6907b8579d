# SPDX-License-Identifier: MIT
# ci/fuzz configures this, in a folder of its own and with Clang.

# Only the product reports coverage, so that a harness's own branches attract no effort.
harness_args = ['-gline-tables-only', '-fsanitize=address', '-D_GLIBCXX_ASSERTIONS']
product_args = harness_args + ['-fsanitize=fuzzer-no-link,undefined', '-fno-sanitize-recover=all']
fuzzer = declare_dependency(
  include_directories: include_directories('.'),
  compile_args: harness_args,
  link_args: '-fsanitize=fuzzer,address,undefined')
together = ['unity=on', 'unity_size=20']

# For the ports, whose warnings are the business of their hosts' builds.
glue_args = product_args + ['-fno-strict-aliasing', '-fno-zero-initialized-in-bss']
glue_options = ['c_std=gnu11', 'warning_level=0']
empty_headers = find_program('empty-headers')
statics = files('statics.cpp')

subdir('library')
subdir('xen')
subdir('qemu')
subdir('tools')
subdir('ring')
