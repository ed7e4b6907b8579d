// SPDX-License-Identifier: MIT
// report under a cap on memory.  AddressSanitizer can't run under 'ulimit -v', so the cap is in
// this program's own operator new.

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/json.h"
#include "cli/program.h"
#include "registry.h"

namespace {
size_t largest_allocation = SIZE_MAX;
}

void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return size <= largest_allocation ? std::malloc(size) : nullptr;
}
void* operator new(size_t size) {
  void* memory = operator new(size, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace vpmuctl {
namespace {

const std::string kRecording = VPMU_SOURCE_ROOT "/tests/report/version-1.data";

std::string error_within(size_t bytes, const std::vector<std::string>& words) {
  const auto backends = all_backends();
  const auto commands = with_backends(common_commands(), backends);
  std::stringstream in_and_out;
  std::ostringstream err;
  largest_allocation = bytes;
  const int status = run_program({commands, backends, in_and_out, in_and_out, err}, words);
  largest_allocation = SIZE_MAX;
  EXPECT_EQ(status, 1);
  return err.str();
}

TEST(Memory, TooLittleForSymbolsIsSaidWithTheirFile) {
  const std::string path = ::testing::TempDir() + "symbols-" + std::to_string(getpid());
  std::ofstream list(path);
  for (int i = 0; i < 20000; ++i) {
    list << std::hex << 0x1000 + 16 * i << " T f\n";
  }
  list.close();
  EXPECT_EQ(error_within(1 << 20, {"report", "-i", kRecording, "--kernel", path}),
            "vpmuctl: error: there is not enough memory for the symbols of " + path + "\n");
  unlink(path.c_str());
}

TEST(Memory, TooLittleForARecordingIsSaidWithItsFile) {
  EXPECT_THAT(error_within(128 << 10, {"report", "-i", kRecording}),
              ::testing::ContainsRegex("not enough memory for a report of .*version-1.data"));
}

TEST(Memory, TooLittleToDestroyJsonIsAnErrorToo) {
  const auto destroy = [] {
    explain_fatal_lack_of_memory();
    const Json large = Json::array_t(1000, Json(1U));
    largest_allocation = 1000;
  };
  EXPECT_EXIT(destroy(), ::testing::ExitedWithCode(1), "error: there is not enough memory");
}

}  // namespace
}  // namespace vpmuctl
