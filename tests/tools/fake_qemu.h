// SPDX-License-Identifier: MIT
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "host_fixture.h"

namespace vpmuctl {

inline constexpr const char* kIcount = "<qemu:arg value='-icount'/><qemu:arg value='shift=0'/>";

// One domain as libvirt's QEMU driver would keep it, with a monitor that follows a script.
struct FakeQemu {
  using Reply = std::function<std::string()>;

  std::string config{};
  std::string live{};
  // By command.  The last reply repeats, and an empty one is a broken connection.
  std::map<std::string, std::deque<Reply>> replies{};
  std::vector<std::string> commands{};  // Each that it got but query-vpmu, with its arguments.

  void answer(const std::string& command, const std::vector<std::string>& texts);
};

std::string returning(const std::string& result);
std::string refusing(const std::string& kind, const std::string& reason = "no");
// A POWER9's answer to query-vpmu, with some members changed.
std::string power9(const std::string& changes = "{}");

// libvirt's test driver lends web and db their identities and lives, and FakeQemu has the rest.
class QemuTest : public HostTest {
 protected:
  static constexpr const char* kTrial = "pmu-trial";

  QemuTest();
  ~QemuTest() override;

  static FakeQemu& qemu(const std::string& name);
  // `arguments` is the content of <qemu:commandline>, which is left out if that is empty.
  static void configure(const std::string& name, const std::string& arguments);
  static std::string device(const std::string& value);
  // Starts it with the device, unless its config has arguments already.
  void launch(const std::string& name, const std::string& info = power9());
  void end(const std::string& name);

  // What libvirt says instead of starting the trial, or of storing each of the next definitions.
  static void fail_trial(const std::string& message);
  static void fail_definitions(std::deque<bool> failures);

  // As expect_error(), and no definition changes.
  void expect_refusal(const Words& words, Status status, const std::string& cause);
};

}  // namespace vpmuctl
