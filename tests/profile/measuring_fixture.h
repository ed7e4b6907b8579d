// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "host_fixture.h"

namespace vpmuctl {

inline const std::string kHostileName = "<b>\"x\";\\";

// A host where libvirt runs web, and xl runs mail.  Tests run in an empty folder.
class MeasuringTest : public HostTest {
 protected:
  static constexpr uint16_t kMail = 40;

  MeasuringTest();
  ~MeasuringTest() override;

  // Runs one step each time that `due` holds for a hypercall, and presses Ctrl-C after the last.
  void script(const std::function<bool(const xen_vpmu_op&)>& due,
              const std::vector<std::function<void()>>& steps);

  // What a shell command prints, on both streams.  It must succeed.
  static std::string shell(const std::string& command);

  uint16_t web_;

 private:
  std::filesystem::path home_;
  std::string folder_;
};

}  // namespace vpmuctl
