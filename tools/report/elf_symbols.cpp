// SPDX-License-Identifier: MIT
#include <gelf.h>

#include <cstring>
#include <map>
#include <memory>

#include "base/error.h"
#include "report/symbol_file.h"

namespace vpmuctl {
namespace {

constexpr uint64_t kSmallestPage = 4096;

// BL, BLR, and BLR with pointer authentication.
bool is_a64_call(uint32_t instruction) {
  return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfffffc1f) == 0xd63f0000 ||
         (instruction & 0xfefff800) == 0xd63f0800;
}

class ElfReader {
 public:
  ElfReader(Elf* elf, const std::string& name) : elf_(elf), name_(name) {
    checked(gelf_getehdr(elf_, &header_));
  }

  SymbolFile::Contents read() {
    if (header_.e_type != ET_EXEC && header_.e_type != ET_DYN) {
      throw Error(Status::kFailed, "{} is not a linked program, library or kernel", name_);
    }
    contents_.position_independent = header_.e_type == ET_DYN;
    contents_.landmarks.alignment = kSmallestPage;
    if (header_.e_shoff != 0 && elf_nextscn(elf_, nullptr) == nullptr) {
      throw Error(Status::kFailed, "{} is truncated: its table of sections is missing", name_);
    }
    find_first_byte();
    for_each_section(&ElfReader::read_code);
    for_each_section(&ElfReader::read_symbols);
    if (contents_.symbols.empty()) {
      throw Error(Status::kFailed, "{} has no function symbols; give a copy that is not stripped",
                  name_);
    }
    return std::move(contents_);
  }

 private:
  template <typename T>
  T* checked(T* result) const {
    if (result == nullptr) {
      throw Error(Status::kFailed, "{} is a damaged ELF file: {}", name_, elf_errmsg(-1));
    }
    return result;
  }

  void for_each_section(void (ElfReader::*visit)(Elf_Scn*, const GElf_Shdr&)) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
      GElf_Shdr header;
      (this->*visit)(section, *checked(gelf_getshdr(section, &header)));
    }
  }

  void find_first_byte() {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf_, i, &segment) != nullptr; ++i) {
      if (segment.p_type == PT_LOAD) {
        contents_.origin = segment.p_vaddr & ~(kSmallestPage - 1);
        return;
      }
    }
  }

  void read_code(Elf_Scn* section, const GElf_Shdr& header) {
    if ((header.sh_flags & SHF_EXECINSTR) == 0) {
      return;
    }
    code_ends_[elf_ndxscn(section)] = header.sh_addr + header.sh_size;
    // A file of debug information has the sections but not their contents.
    if (header_.e_machine != EM_AARCH64 || header.sh_type != SHT_PROGBITS) {
      return;
    }
    const Elf_Data& code = *checked(elf_rawdata(section, nullptr));
    uint32_t instruction = 0;
    for (size_t next = sizeof instruction; next <= code.d_size; next += sizeof instruction) {
      std::memcpy(&instruction, static_cast<const char*>(code.d_buf) + next - sizeof instruction,
                  sizeof instruction);
      if (is_a64_call(le32toh(instruction))) {
        contents_.landmarks.addresses.push_back(header.sh_addr + next);
      }
    }
  }

  void read_symbols(Elf_Scn* section, const GElf_Shdr& header) {
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) {
      return;
    }
    Elf_Data* table = checked(elf_getdata(section, nullptr));
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
      add(symbol, checked(elf_strptr(elf_, header.sh_link, symbol.st_name)));
    }
  }

  void add(const GElf_Sym& symbol, std::string_view name) {
    if (name == "_stext") {
      contents_.origin = symbol.st_value;
    }
    const int type = GELF_ST_TYPE(symbol.st_info);
    const bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
    // Assembly often has only labels.  Those with a dollar tell code from data.
    const bool label = type == STT_NOTYPE && !name.starts_with('$') && !name.starts_with(".L");
    const auto code_end = code_ends_.find(symbol.st_shndx);
    if (name.empty() || !(function || label) || code_end == code_ends_.end()) {
      return;
    }
    const uint64_t thumb_bit = header_.e_machine == EM_ARM ? 1 : 0;
    const uint64_t start = symbol.st_value & ~thumb_bit;
    const bool sized = symbol.st_size != 0;
    contents_.symbols.push_back({.start = start,
                                 .end = sized ? start + symbol.st_size : code_end->second,
                                 .name = std::string(name),
                                 .sized = sized,
                                 .global = GELF_ST_BIND(symbol.st_info) == STB_GLOBAL});
  }

  Elf* elf_;
  const std::string& name_;
  GElf_Ehdr header_{};
  std::map<size_t, uint64_t> code_ends_;  // By section number.
  SymbolFile::Contents contents_;
};

}  // namespace

std::optional<SymbolFile::Contents> read_elf_symbols(int fd, const std::string& name) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fd, ELF_C_READ, nullptr), elf_end);
  if (!elf) {
    throw Error(Status::kFailed, "cannot read symbols from {}: {}", name, elf_errmsg(-1));
  }
  if (elf_kind(elf.get()) != ELF_K_ELF) {
    return std::nullopt;
  }
  return ElfReader(elf.get(), name).read();
}

}  // namespace vpmuctl
