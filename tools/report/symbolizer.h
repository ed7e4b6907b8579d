// SPDX-License-Identifier: MIT
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "report/stack_counts.h"
#include "report/symbol_source.h"

namespace vpmuctl {

// Decides which files name the addresses of each address space, and where they lie in it.
class Symbolizer {
 public:
  Symbolizer(const std::vector<SymbolSource>& sources, const StackCounts& counts);

  // The function of each of a stack's frames in one mode, or null.
  std::vector<const Symbol*> find(const RawStack& stack, Mode mode);

  // Tells of the files that have named nothing so far.
  std::vector<std::string> notes() const;

 private:
  // The hypervisor has one, and each life of a domain has one for its kernel and one per process.
  using Space = std::tuple<Mode, uint32_t, uint32_t>;

  struct Placed {
    const SymbolSource* source;
    uint64_t slide;
    size_t matches;
  };

  static Space space_of(const RawStack& stack, Mode mode);
  std::vector<const SymbolSource*> sources_for(Mode mode, uint32_t serial) const;

  const std::vector<SymbolSource>& sources_;
  std::map<const SymbolSource*, std::set<uint32_t>> served_;  // The sampled domains that it names.
  std::map<Space, std::vector<Placed>> spaces_;               // The best fit comes first.
  std::set<const SymbolSource*> tried_;
  std::set<const SymbolSource*> used_;
};

}  // namespace vpmuctl
