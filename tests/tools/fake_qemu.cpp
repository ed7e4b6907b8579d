// SPDX-License-Identifier: MIT
#include "fake_qemu.h"

#include <libvirt/libvirt-qemu.h>
#include <libvirt/virterror.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace vpmuctl {
namespace {

constexpr std::string_view kPassword = "hunter2";

struct FakeDriver {
  std::map<std::string, FakeQemu> domains;
  std::string trial_error;
  std::deque<bool> definition_failures;
  std::string message;  // Of the last error, if it is ours.
};

std::optional<FakeDriver> fake_driver;

std::string name_in(const std::string& xml) {
  const size_t start = xml.find("<name>") + std::strlen("<name>");
  return xml.substr(start, xml.find("</name>") - start);
}

}  // namespace
}  // namespace vpmuctl

// The linker's --wrap sends the tool's calls here.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

using vpmuctl::fake_driver;

decltype(virConnectOpenAuth) __real_virConnectOpenAuth;
decltype(virDomainCreateXML) __real_virDomainCreateXML;
decltype(virDomainDefineXML) __real_virDomainDefineXML;
decltype(virDomainGetXMLDesc) __real_virDomainGetXMLDesc;
decltype(virGetLastErrorMessage) __real_virGetLastErrorMessage;

static virDomainPtr fail_with(virConnectPtr connection, const std::string& message) {
  fake_driver->message = message;
  return __real_virDomainDefineXML(connection, "<");  // For a real error.
}

const char* __wrap_virGetLastErrorMessage() {
  const bool ours = fake_driver && virGetLastErrorCode() == VIR_ERR_XML_DETAIL;
  return ours ? fake_driver->message.c_str() : __real_virGetLastErrorMessage();
}

virConnectPtr __wrap_virConnectOpenAuth(const char* uri, virConnectAuthPtr auth, unsigned flags) {
  return __real_virConnectOpenAuth(std::strncmp(uri, "qemu:", 5) == 0 ? "test:///default" : uri,
                                   auth, flags);
}

char* __wrap_virDomainGetXMLDesc(virDomainPtr domain, unsigned flags) {
  if (!fake_driver) {
    return __real_virDomainGetXMLDesc(domain, flags);
  }
  const vpmuctl::FakeQemu& qemu = fake_driver->domains.at(virDomainGetName(domain));
  std::string xml = (flags & VIR_DOMAIN_XML_INACTIVE) != 0 ? qemu.config : qemu.live;
  if (const size_t at = xml.find(vpmuctl::kPassword);
      at != xml.npos && (flags & VIR_DOMAIN_XML_SECURE) == 0) {
    xml.erase(at, vpmuctl::kPassword.size());
  }
  return strdup(xml.c_str());
}

virDomainPtr __wrap_virDomainDefineXML(virConnectPtr connection, const char* xml) {
  if (!fake_driver) {
    return __real_virDomainDefineXML(connection, xml);
  }
  if (auto& failures = fake_driver->definition_failures; !failures.empty()) {
    const bool fails = failures.front();
    failures.pop_front();
    if (fails) {
      return fail_with(connection, "disk full");
    }
  }
  fake_driver->domains.at(vpmuctl::name_in(xml)).config = xml;
  return virDomainLookupByName(connection, vpmuctl::name_in(xml).c_str());
}

virDomainPtr __wrap_virDomainCreateXML(virConnectPtr connection, const char* xml, unsigned flags) {
  if (!fake_driver) {
    return __real_virDomainCreateXML(connection, xml, flags);
  }
  if (!fake_driver->trial_error.empty()) {
    return fail_with(connection, fake_driver->trial_error);
  }
  const std::string name = vpmuctl::name_in(xml);
  fake_driver->domains.at(name).live = xml;
  const std::string plain = "<domain type='test'><name>" + name +
                            "</name><memory>8192</memory><os><type>hvm</type></os></domain>";
  return __real_virDomainCreateXML(connection, plain.c_str(), 0);
}

int __wrap_virDomainQemuMonitorCommand(virDomainPtr domain, const char* text, char** result,
                                       unsigned) {
  vpmuctl::FakeQemu& qemu = fake_driver->domains.at(virDomainGetName(domain));
  const vpmuctl::Json request = vpmuctl::Json::parse(text);
  const std::string command = request.at("execute").get<std::string>();
  if (command != "query-vpmu") {
    qemu.commands.push_back(command + " " + request.at("arguments").dump());
  }
  auto& replies = qemu.replies[command];
  const std::string reply = replies.empty() ? vpmuctl::returning("{}") : replies.front()();
  if (replies.size() > 1) {
    replies.pop_front();
  }
  if (reply.empty()) {
    fail_with(virDomainGetConnect(domain), "Unable to read from monitor");
    return -1;
  }
  *result = strdup(reply.c_str());
  return 0;
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace vpmuctl {

void FakeQemu::answer(const std::string& command, const std::vector<std::string>& texts) {
  replies[command].clear();
  for (const std::string& text : texts) {
    replies[command].emplace_back([text] { return text; });
  }
}

std::string returning(const std::string& result) { return R"({"return":)" + result + "}"; }

std::string refusing(const std::string& kind, const std::string& reason) {
  return Json::object({{"error", Json::object({{"class", kind}, {"desc", reason}})}}).dump();
}

std::string power9(const std::string& changes) {
  Json usual = Json::parse(
      R"({"version":1, "architecture":"ppc", "model":"POWER9", "cpu-id":5116418, "counters":6,
          "vcpus":1, "default-irq-rate":100000, "max-irq-rate":1000000, "state":"none"})");
  usual.update(Json::parse(changes));
  return returning(usual.dump());
}

QemuTest::QemuTest() {
  setenv("VIRSH_DEFAULT_CONNECT_URI", "qemu:///session", 1);
  set_driver_name("QEMU");
  fake_driver.emplace();
  for (const char* name : {"web", "db"}) {
    configure(name, "");
    qemu(name).live = qemu(name).config;
  }
  qemu(kTrial).answer("query-vpmu", {power9()});
}

QemuTest::~QemuTest() { fake_driver.reset(); }

FakeQemu& QemuTest::qemu(const std::string& name) { return fake_driver->domains[name]; }

void QemuTest::configure(const std::string& name, const std::string& arguments) {
  qemu(name).config = fmt::format(
      R"(<domain type="qemu" xmlns:qemu="q"><name>{}</name><uuid>{}</uuid>)"
      R"(<metadata><x:y xmlns:x="x"> <!-- kept --> &lt;a&gt; </x:y></metadata>)"
      R"(<os><type arch="ppc64le" machine="pseries">hvm</type></os>)"
      R"(<cpu><model>POWER9</model><topology cores="4"/></cpu>)"
      R"(<devices><emulator>/opt/qemu</emulator><disk/><graphics passwd="{}"/></devices>{}</domain>)",
      name, name == "web" ? kWebUuid : kDbUuid, kPassword,
      arguments.empty() ? "" : "<qemu:commandline>" + arguments + "</qemu:commandline>");
  std::replace(qemu(name).config.begin(), qemu(name).config.end(), '\'', '"');
}

std::string QemuTest::device(const std::string& value) {
  std::string escaped;
  for (const char c : value) {
    escaped += c == '"' ? "&quot;" : c == '\'' ? "&apos;" : std::string(1, c);
  }
  return R"(<qemu:arg value="-device"/><qemu:arg value=")" + escaped + R"("/>)";
}

void QemuTest::launch(const std::string& name, const std::string& info) {
  if (qemu(name).config.find("qemu:commandline") == std::string::npos) {
    configure(name, kIcount + device("vpmu"));
  }
  qemu(name).live = qemu(name).config;
  qemu(name).answer("query-vpmu", {info});
  ASSERT_EQ(virDomainCreate(lookup(name).get()), 0);
}

void QemuTest::end(const std::string& name) { ASSERT_EQ(virDomainDestroy(lookup(name).get()), 0); }

void QemuTest::fail_trial(const std::string& message) { fake_driver->trial_error = message; }

void QemuTest::fail_definitions(std::deque<bool> failures) {
  fake_driver->definition_failures = std::move(failures);
}

void QemuTest::expect_refusal(const Words& words, Status status, const std::string& cause) {
  const std::string before = qemu("web").config + qemu("db").config;
  expect_error(words, status, cause);
  EXPECT_EQ(qemu("web").config + qemu("db").config, before);
}

}  // namespace vpmuctl
