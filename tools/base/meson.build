# SPDX-License-Identifier: MIT

sources = files('child.cpp', 'file.cpp', 'interruption.cpp', 'json.cpp', 'log.cpp', 'table.cpp',
                'text.cpp')
sources += files('screen.cpp')  # Last, so that no other file sees the macros of curses.
packages += ['fmt', 'ncursesw', 'nlohmann_json', 'spdlog', 'uuid']
