// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace property {

// A state that a run has to reach, or its agreement shows too little. Each is a global.
class Milestone {
 public:
  explicit Milestone(std::string name) : name_(std::move(name)) { all().push_back(this); }
  Milestone(const Milestone&) = delete;
  Milestone& operator=(const Milestone&) = delete;

  static std::vector<const Milestone*>& all() {
    static std::vector<const Milestone*> milestones;
    return milestones;
  }

  void reach(bool reached = true) { times_ += reached ? 1 : 0; }

  const std::string& name() const { return name_; }
  uint64_t times() const { return times_; }

 private:
  std::string name_;
  uint64_t times_ = 0;
};

}  // namespace property
