// SPDX-License-Identifier: MIT
// The bytes of a list of symbols, which may be compressed.

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/file.h"
#include "base/text.h"
#include "report/symbol_file.h"

namespace vpmuctl {
namespace {

// A small compressed file from a guest must not choose how much memory we use.
constexpr size_t kMostTextMib = 256;
constexpr ptrdiff_t kMostLines = 4'000'000;

// What else a user may give, by its first bytes.
constexpr std::pair<std::string_view, const char*> kNotLists[] = {
    {"\177ELF", "is an ELF file, which can't be compressed or come through a pipe"},
    {"\xfd\x37zXZ", "is compressed with xz; decompress it, or use gzip"},
    {"\x28\xb5\x2f\xfd", "is compressed with zstd; decompress it, or use gzip"},
    {"\x04\x22\x4d\x18", "is compressed with lz4; decompress it, or use gzip"},
    {"BZh", "is compressed with bzip2; decompress it, or use gzip"},
    {"\x1f\x8b", "is compressed twice; decompress it"},
    {"PK\3\4", "is a zip archive; unpack it"}};

void require_list(std::string_view start, const std::string& name) {
  for (const auto& [magic, what] : kNotLists) {
    if (start.starts_with(magic)) {
      throw Error(Status::kFailed, "{} {}", name, what);
    }
  }
}

void require_clean_end(gzFile file, const std::string& path) {
  const int cause = errno;
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_MEM_ERROR) {
    throw std::bad_alloc();
  }
  if (status == Z_ERRNO) {
    throw file_error("read symbols from", path, cause);
  }
  if (status != Z_OK) {
    throw Error(Status::kFailed, "{} is a {} gzip file", quote_if_needed(path),
                status == Z_BUF_ERROR ? "truncated" : "damaged");
  }
}

}  // namespace

std::string read_symbol_text(const std::string& path) {
  const std::string name = quote_if_needed(path);
  // zlib passes on what is not compressed as it is.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "re"), gzclose);
  if (!file) {
    throw file_error("read symbols from", path, errno);
  }
  std::string text;
  std::vector<char> buffer(size_t{64} << 10);
  for (int size = 0; (size = gzread(file.get(), buffer.data(), buffer.size())) > 0;) {
    const std::string_view more(buffer.data(), size);
    require_list(text.empty() ? more : text, name);
    if (more.find('\0') != more.npos) {
      throw Error(Status::kFailed,
                  "{} is neither an ELF file nor a list of symbols in UTF-8; a boot image or an "
                  "archive will not do",
                  name);
    }
    if (text.size() + more.size() > kMostTextMib << 20) {
      throw Error(Status::kFailed, "{} has over {} MiB of text, the most for a list of symbols",
                  name, kMostTextMib);
    }
    text += more;
  }
  require_clean_end(file.get(), path);
  if (std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')) > kMostLines) {
    throw Error(Status::kFailed, "{} has over {} lines, the most for a list of symbols", name,
                kMostLines);
  }
  return text;
}

}  // namespace vpmuctl
