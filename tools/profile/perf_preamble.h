// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <type_traits>

#include "host/profiler.h"
#include "profile/perf_format.h"

namespace vpmuctl::perf_format {

template <typename T>
requires std::is_trivially_copyable_v<T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// With NULs, to a multiple of 8 bytes.
inline void append_padded(std::string& bytes, std::string_view text) {
  bytes.append(text).append(-text.size() % sizeof(uint64_t), '\0');
}

// The parts of a recording that are known before its first sample.
struct Preamble {
  FileHeader header;         // As it is once the recording has ended, but for the size of the data.
  std::string descriptions;  // From after the Summary to the start of the data.
  std::string first_records;  // The events' names and the kernel's map.
  std::string feature_table;
};

Preamble make_preamble(const SamplingOptions& options, uint32_t cpu_ids);

}  // namespace vpmuctl::perf_format
