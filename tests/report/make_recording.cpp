// SPDX-License-Identifier: MIT
// make-recording FILE: writes the samples that standard input describes, as `vpmuctl record` would.
// recordings.py writes the description, in lines of:
//   domain SERIAL ID UUID LENGTH NAME
//   stack COUNT SERIAL ADDRESS_SPACE TIMER PERIOD, then a length and the addresses for each mode
//   lost COUNT

#include <iostream>
#include <list>

#include "profile/recording_writer.h"

namespace vpmuctl {
namespace {

constexpr uint32_t kCpus = 4;
constexpr uint64_t kSampleNs = 25000;
constexpr uint64_t kSamplesPerRound = 4000;

struct Stack {
  uint64_t count = 0;
  Sample sample;
  std::array<std::vector<uint64_t>, kModes.size()> frames;
};

struct Description {
  std::vector<DomainIdentity> domains;
  std::list<Stack> stacks;
  uint64_t lost = 0;
  bool call_chains = false;
};

void read_domain(DomainIdentity& domain) {
  std::string uuid;
  size_t length = 0;
  std::cin >> domain.serial >> domain.id >> uuid >> length;
  domain.uuid = parse_uuid(uuid).value();
  domain.name.resize(length);
  std::cin.ignore().read(domain.name.data(), std::ssize(domain.name));
}

// Returns its depth.
size_t read_stack(Stack& stack) {
  Sample& sample = stack.sample;
  std::cin >> stack.count >> sample.serial >> sample.address_space >> sample.timer >> sample.period;
  size_t depth = 0;
  for (size_t mode = 0; mode < kModes.size(); ++mode) {
    size_t length = 0;
    std::cin >> length;
    stack.frames[mode].resize(length);
    for (uint64_t& address : stack.frames[mode]) {
      std::cin >> address;
    }
    sample.frames[mode] = stack.frames[mode];
    sample.mode = depth == 0 ? kModes[mode] : sample.mode;
    depth += length;
  }
  return depth;
}

Description read_description() {
  Description description;
  for (std::string kind; std::cin >> kind;) {
    if (kind == "domain") {
      read_domain(description.domains.emplace_back());
    } else if (kind == "stack") {
      description.call_chains |= read_stack(description.stacks.emplace_back()) > 1;
    } else {
      std::cin >> description.lost;
    }
  }
  return description;
}

void write(Description description, const char* path) {
  OutputFile file(path);
  RecordingWriter writer(file,
                         {.event = {.event = 0x11, .name = "cycles"},
                          .frequency = 10000,
                          .call_chains = description.call_chains},
                         kCpus, "4.17.5 of Monday");
  for (const DomainIdentity& domain : description.domains) {
    writer.domain(domain);
  }
  uint64_t written = 0;
  while (!description.stacks.empty()) {
    for (Stack& stack : description.stacks) {
      stack.sample.cpu = ++written % kCpus;
      stack.sample.time_ns = written * kSampleNs;
      writer.sample(stack.sample);
      if (written % kSamplesPerRound == 0) {
        writer.end_round();
      }
    }
    description.stacks.remove_if([](Stack& stack) { return --stack.count == 0; });
  }
  if (description.lost != 0) {
    writer.lost(0, written * kSampleNs, description.lost);
  }
  writer.end_round();
  writer.finish({.duration_ns = written * kSampleNs});
  if (writer.error() != 0) {
    throw file_error("write", path, writer.error());
  }
  file.publish();
}

}  // namespace
}  // namespace vpmuctl

int main(int argc, char** argv) try {
  vpmuctl::write(vpmuctl::read_description(), argc == 2 ? argv[1] : "");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
