// SPDX-License-Identifier: MIT
#pragma once

#include <gmock/gmock.h>
#include <libvirt/libvirt.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "fake_xen.h"

namespace vpmuctl {

using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

inline constexpr const char* kWebUuid = "aaaaaaaa-0000-4000-8000-00000000000a";
inline constexpr const char* kDbUuid = "bbbbbbbb-0000-4000-8000-00000000000b";
inline constexpr const char* kXlUuid = "cccccccc-0000-4000-8000-00000000000c";

struct Result {
  Status status;
  std::string out;
  std::string err;

  // The member of `out` at a JSON pointer, as compact JSON.
  std::string at(const std::string& pointer) const;
};

// What happens to the tool's next call of virDomainSetMetadata().
enum class MetadataFault { kNone, kRefused, kChangedButNotSaved };

// A host made of libvirt's in-process test driver and a FakeXen, with the stopped domains web and
// db.  It starts and stops them as libvirt's Xen driver does, hook included.
class HostTest : public ::testing::Test {
 protected:
  HostTest();
  ~HostTest() override;

  Result run(const Words& words, const std::string& input = "");
  Result ok(const Words& words);
  Result json(Words words);

  // Expects the exit code, one line that names the cause, and no change anywhere.
  void expect_error(const Words& words, Status status, const std::string& cause);

  void define(const std::string& name, const std::string& uuid, const std::string& metadata = "");
  void undefine(const std::string& name);
  void create_transient(const std::string& name, const std::string& uuid);
  Result start(const std::string& name);
  void stop(const std::string& name);
  void reboot(const std::string& name);
  void start_assigned(const std::string& name, Words options);

  std::string xml(const std::string& name, unsigned flags = 0);
  void set_metadata(const std::string& name, const std::string& element, unsigned flags);
  FakeXen::Guest& guest(const std::string& name);
  const xen_vpmu_policy& policy(const std::string& name) { return guest(name).domain.policy; }
  std::string snapshot();

  void fail_hypercall(uint32_t cmd, int error);
  // One for each of the tool's coming calls.  Calls beyond them succeed.
  static void fail_metadata_writes(std::vector<MetadataFault> faults);
  static void set_driver_name(const char* name);

  FakeXen xen_;
  std::string lock_path_;
  std::chrono::milliseconds lock_patience_{50};

  std::shared_ptr<virDomain> lookup(const std::string& name);

 private:
  std::shared_ptr<virConnect> connection_;
};

std::string read_source_file(const std::string& path);

}  // namespace vpmuctl
