// SPDX-License-Identifier: MIT
#include "measuring_fixture.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace vpmuctl {

namespace fs = std::filesystem;

MeasuringTest::MeasuringTest()
    : home_(fs::current_path()), folder_(::testing::TempDir() + "vpmuctl-test-XXXXXX") {
  fs::current_path(mkdtemp(folder_.data()));
  start("web");
  web_ = guest("web").domain.ref.domid;
  xen_.guests.at(0).name = "Domain-0";
  xen_.create(kMail, *parse_uuid(kXlUuid)).name = "mail";
}

MeasuringTest::~MeasuringTest() {
  fs::current_path(home_);
  fs::remove_all(folder_);
}

void MeasuringTest::script(const std::function<bool(const xen_vpmu_op&)>& due,
                           const std::vector<std::function<void()>>& steps) {
  xen_.intercept = [=, next = size_t{0}](const xen_vpmu_op& op) mutable {
    if (next < steps.size() && due(op)) {
      steps[next++]();
      if (next == steps.size()) {
        raise(SIGINT);
      }
    }
    return 0;
  };
}

std::string MeasuringTest::shell(const std::string& command) {
  FILE* pipe = popen(("exec 2>&1 </dev/null; " + command).c_str(), "r");
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) {
    output += static_cast<char>(c);
  }
  EXPECT_EQ(pclose(pipe), 0) << command << ":\n" << output;
  return output;
}

}  // namespace vpmuctl
