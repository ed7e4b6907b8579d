// SPDX-License-Identifier: MIT
#include "journal.h"

#include <sstream>
#include <stdexcept>

namespace property {
namespace {

struct Note {
  const char* text;
  Numbers numbers;
};

std::array<Note, 100> notes;
uint64_t noted = 0;

std::string spell(const char* text, const Numbers& numbers) {
  std::ostringstream line;
  for (size_t used = 0; *text != '\0'; ++text) {
    if (*text == '{') {
      const uint64_t number = numbers.at(used++);
      line << (number > 9 ? "0x" : "") << std::hex << number;
    } else if (*text != '}') {
      line << *text;
    }
  }
  return line.str();
}

}  // namespace

void note(const char* text, const Numbers& numbers) {
  notes[noted++ % notes.size()] = {text, numbers};
}

void forget_notes() { noted = 0; }

std::string latest_notes() {
  std::string lines;
  for (uint64_t n = noted > notes.size() ? noted - notes.size() : 0; n < noted; ++n) {
    const Note& entry = notes[n % notes.size()];
    lines += "  " + spell(entry.text, entry.numbers) + "\n";
  }
  return lines;
}

void fail(const char* text, const Numbers& numbers) {
  throw std::runtime_error(spell(text, numbers));
}

}  // namespace property
