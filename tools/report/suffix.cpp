// SPDX-License-Identifier: MIT
#include "base/text.h"
#include "report/formats.h"

namespace vpmuctl {
namespace {

// The first that fits counts.
constexpr std::pair<std::string_view, std::string_view> kFormatsBySuffix[] = {
    {".svg", "flamegraph"}, {".folded", "folded"},  {".collapsed", "folded"}, {".json", "json"},
    {".pb.gz", "pprof"},    {".pprof.gz", "pprof"}, {".pb", "pprof"},         {".pprof", "pprof"},
    {".prof", "pprof"},     {".csv", "CSV"},        {".htm", "HTML"},         {".html", "HTML"},
    {".jpg", "JPEG"},       {".jpeg", "JPEG"},      {".pdf", "PDF"},          {".png", "PNG"},
    {".xml", "XML"},        {".svgz", "gzip"},      {".gz", "gzip"},          {".bz2", "bzip2"},
    {".xz", "xz"},          {".zip", "zip"},        {".zst", "zstd"}};

}  // namespace

std::optional<std::string_view> format_by_suffix(std::string_view path) {
  const std::string name = lower(trim(path));
  for (const auto& [suffix, format] : kFormatsBySuffix) {
    if (name.ends_with(suffix)) {
      return format;
    }
  }
  return std::nullopt;
}

}  // namespace vpmuctl
