// SPDX-License-Identifier: MIT
#include "report/symbolizer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "report/placement.h"

namespace vpmuctl {

Symbolizer::Symbolizer(const std::vector<SymbolSource>& sources, const StackCounts& counts)
    : sources_(sources) {
  std::map<Space, Sightings> seen;
  std::set<uint32_t> sampled;
  for (const auto& [stack, weight] : counts.stacks()) {
    sampled.insert(stack.serial);
    for (const Mode mode : kModes) {
      if (const auto frames = stack.frames_in(mode); !frames.empty()) {
        seen[space_of(stack, mode)].add(frames, weight.samples);
      }
    }
  }
  for (const SymbolSource& source : sources) {
    if (source.domain) {
      std::erase_if(served_[&source] = counts.called(*source.domain),
                    [&](uint32_t serial) { return !sampled.contains(serial); });
    }
  }
  for (const auto& [space, sightings] : seen) {
    const Mode mode = std::get<Mode>(space);
    std::vector<Placed>& placed = spaces_[space];
    for (const SymbolSource* source : sources_for(mode, std::get<1>(space))) {
      tried_.insert(source);
      if (source->slide) {
        placed.push_back({source, *source->slide, SIZE_MAX});
      } else if (const auto found = place(source->file, mode, sightings)) {
        placed.push_back({source, found->slide, found->matches});
      }
    }
    std::ranges::stable_sort(placed, std::greater(), &Placed::matches);
  }
}

Symbolizer::Space Symbolizer::space_of(const RawStack& stack, Mode mode) {
  return {mode, mode == Mode::kHypervisor ? kIdleSerial : stack.serial,
          mode == Mode::kUser ? stack.address_space : 0};
}

std::vector<const SymbolSource*> Symbolizer::sources_for(Mode mode, uint32_t serial) const {
  std::vector<const SymbolSource*> own;
  std::vector<const SymbolSource*> common;
  for (const SymbolSource& source : sources_) {
    if (source.mode == mode && !source.domain) {
      common.push_back(&source);
    } else if (source.mode == mode && served_.at(&source).contains(serial)) {
      own.push_back(&source);
    }
  }
  // A domain runs many programs, but one kernel.
  if (own.empty() || mode == Mode::kUser) {
    own.insert(own.end(), common.begin(), common.end());
  }
  return own;
}

std::vector<const Symbol*> Symbolizer::find(const RawStack& stack, Mode mode) {
  const auto frames = stack.frames_in(mode);
  std::vector<const Symbol*> symbols(frames.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    // A call may be the last instruction of its function.
    const uint64_t address = frames[i] - (i == 0 ? 0 : 1);
    for (const Placed& placed : spaces_.at(space_of(stack, mode))) {
      symbols[i] = placed.source->file.find(address, placed.slide);
      if (symbols[i] != nullptr) {
        used_.insert(placed.source);
        break;
      }
    }
  }
  return symbols;
}

std::vector<std::string> Symbolizer::notes() const {
  std::vector<std::string> notes;
  for (const SymbolSource& source : sources_) {
    const std::string path = quote_if_needed(source.path);
    if (source.domain && served_.at(&source).empty()) {
      notes.push_back(fmt::format("{} was not used: no samples are of a domain {}", path,
                                  quote(*source.domain)));
    } else if (tried_.contains(&source) && !used_.contains(&source)) {
      notes.push_back(
          fmt::format("{} fits no sample{}: it is not the code that ran{}", path,
                      source.domain ? " of " + quote_if_needed(*source.domain) : "",
                      source.mode == Mode::kHypervisor
                          ? ""
                          : ", or it was loaded elsewhere; record with -g, or give FILE@ADDRESS"));
    }
  }
  return notes;
}

}  // namespace vpmuctl
