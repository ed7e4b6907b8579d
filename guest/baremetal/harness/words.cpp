// SPDX-License-Identifier: MIT
// Obeys the settings, groups and checks that a line names, in that order.
#include <charconv>

#include "harness/check.h"
#include "harness/random.h"

// The linker script puts the static constructors between them.
extern "C" void (*const constructors_start[])(), (*const constructors_end[])();

namespace guest {
namespace {

constexpr unsigned kOutputVersion = 1;

const Setting kSeed{"seed", seed};
const Setting kAccesses{"accesses", wanted_accesses};

// Removes the text up to the next separator from `text`, and returns it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head{text.data(), std::min(text.find(separator), text.size())};
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

// Says whether there is such a setting.
bool set(std::string_view word) {
  std::string_view value = word;
  const std::string_view name = take_until(value, '=');
  for (const Setting* setting = Setting::first; setting != nullptr; setting = setting->next) {
    if (setting->flag != nullptr && setting->name == word) {
      *setting->flag = true;
      return true;
    }
    if (setting->number != nullptr && setting->name == name) {
      const auto [end, error] = std::from_chars(value.begin(), value.end(), *setting->number);
      if (error != std::errc{} || end != value.end()) {
        fail("not a number: ", word);
      }
      return true;
    }
  }
  return false;
}

// Runs GROUP or GROUP.CHECK, and says whether there is such a thing.
bool run(std::string_view name) {
  const std::string_view group_name = take_until(name, '.');
  bool found = false;
  for (const Group* group = Group::first; group != nullptr; group = group->next) {
    for (const Check& check : group->checks) {
      if (group->name == group_name && (name.empty() || name == check.name)) {
        found |= prepare_and_run(*group, check);
      }
    }
  }
  return found;
}

}  // namespace

void learn_words() {
  for (const auto construct : std::span{constructors_start, constructors_end}) {
    construct();
  }
}

void obey(std::string_view line) {
  print("begin ", kOutputVersion);
  while (!line.empty()) {
    if (const std::string_view word = take_until(line, ' ');
        !word.empty() && !set(word) && !run(word)) {
      fail("no such setting, group or check: ", word);
    }
  }
  print("end");
}

}  // namespace guest
