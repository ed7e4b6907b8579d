# SPDX-License-Identifier: MIT

test('vpmuctl measuring', executable('profile-test',
  'break_test.cpp',
  'measuring_fixture.cpp',
  'record_test.cpp',
  'session_test.cpp',
  'usage_test.cpp',
  override_options: vpmuctl_test_options,
  dependencies: vpmuctl_test_dep),
  timeout: 300)

# vpmuctl on a made-up host, for what needs a process of its own.
fake_vpmuctl = executable('fake-vpmuctl', 'fake_vpmuctl.cpp',
  link_with: vpmuctl_fake_xen,
  include_directories: include_directories('../tools'),
  dependencies: vpmuctl_dep)

test('vpmuctl top in a terminal', find_program('top_test.bash'), args: [fake_vpmuctl], timeout: 300)

benchmark('memory of record', find_program('record_memory.py'), args: [fake_vpmuctl], timeout: 600)

# The system tests build this for arm64.  It is listed here for clang-tidy.
shared_module('same_domid', 'same_domid.c', build_by_default: false)
