# SPDX-License-Identifier: MIT

sources = files('perf_preamble.cpp', 'recording_writer.cpp', 'sampler_claim.cpp', 'session.cpp',
                'usage.cpp')
