// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vpmuctl {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string join(const std::vector<std::string>& items, std::string_view separator);

// The items of a list that commas or white space separate.
std::vector<std::string> split_list(std::string_view text);

// Decimal, or hexadecimal after 0x.  A leading zero does not mean octal.
std::optional<uint64_t> parse_number(std::string_view text);

// As parse_number(), but throws a usage error that names `what`.
uint64_t require_number(std::string_view what, std::string_view text);

// A whole number as people write counts and rates: 5000, 1,000, 1e6, 10k, 2.5G or 50 Hz.
std::optional<uint64_t> parse_count(const std::string& text);

// A decimal number, times the factor of the unit that follows it.
std::optional<double> parse_quantity(const std::string& text,
                                     const std::map<std::string, double>& units);

// In double quotes, with whatever a terminal would act on escaped.
std::string quote(std::string_view text);

// A plain word as it is, and anything else quoted.
std::string quote_if_needed(std::string_view text);

// As one word of a shell command.
std::string shell_word(std::string_view text);

// With each run of control characters replaced by a space.
std::string one_line(std::string_view text);

// Empty if it is not set.
std::string environment_variable(const char* name);

// "1 counter", "2 counters".
std::string count_of(uint64_t count, std::string_view noun);

}  // namespace vpmuctl
