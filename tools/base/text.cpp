// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/error.h"

namespace vpmuctl {
namespace {

// "1,000" and "1_000", but not the "1,5" of those who write a decimal comma.
std::string without_separators(std::string text) {
  for (size_t at = text.find_first_of(",_"); at != std::string::npos;
       at = text.find_first_of(",_", at)) {
    if (std::min(text.find_first_not_of("0123456789", at + 1), text.size()) != at + 4) {
      break;
    }
    text.erase(at, 1);
  }
  return text;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return result;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

std::vector<std::string> split_list(std::string_view text) {
  constexpr std::string_view kSeparators = ", \t\r\n";
  std::vector<std::string> items;
  size_t start = text.find_first_not_of(kSeparators);
  while (start != std::string_view::npos) {
    const size_t end = text.find_first_of(kSeparators, start);
    items.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSeparators, end);
  }
  return items;
}

std::optional<uint64_t> parse_number(std::string_view text) {
  text = trim(text);
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(hex ? 2 : 0);
  const char* end = text.data() + text.size();
  uint64_t value = 0;
  const auto result = std::from_chars(text.data(), end, value, hex ? 16 : 10);
  if (result.ec != std::errc() || result.ptr != end) {
    return std::nullopt;
  }
  return value;
}

uint64_t require_number(std::string_view what, std::string_view text) {
  if (const auto value = parse_number(text)) {
    return *value;
  }
  throw Error(Status::kUsage, "{} needs an unsigned 64-bit number, not {}", what, quote(text));
}

std::optional<uint64_t> parse_count(const std::string& written) {
  const std::string text = without_separators(written);
  if (const auto exact = parse_number(text)) {
    return exact;
  }
  const auto value = parse_quantity(
      text, {{"", 1}, {"hz", 1}, {"k", 1e3}, {"khz", 1e3}, {"m", 1e6}, {"g", 1e9}, {"t", 1e12}});
  if (!value || *value < 0 || *value >= 0x1p64 || std::abs(*value - std::round(*value)) > 1e-3) {
    return std::nullopt;
  }
  return static_cast<uint64_t>(std::round(*value));
}

std::optional<double> parse_quantity(const std::string& text,
                                     const std::map<std::string, double>& units) {
  double value = 0;
  const std::string_view trimmed = trim(text);
  const auto [end, error] = std::from_chars(trimmed.begin(), trimmed.end(), value);
  const auto unit = units.find(lower(trim({end, trimmed.end()})));
  if (error != std::errc() || unit == units.end() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value * unit->second;
}

std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

std::string quote_if_needed(std::string_view text) {
  std::string quoted = quote(text);
  const bool plain =
      !text.empty() && quoted.size() == text.size() + 2 && text.find(' ') == std::string_view::npos;
  return plain ? std::string(text) : quoted;
}

std::string shell_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                       std::string_view("+-./:=_").find(c) != std::string_view::npos;
    word.append(plain ? 0 : 1, '\\') += c;
  }
  return word;
}

std::string one_line(std::string_view text) {
  std::string line;
  for (const char c : trim(text)) {
    if (std::iscntrl(static_cast<unsigned char>(c)) == 0) {
      line += c;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace vpmuctl
