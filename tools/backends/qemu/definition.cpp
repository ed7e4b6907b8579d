// SPDX-License-Identifier: MIT
#include "backends/qemu/definition.h"

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "backends/qemu/policy.h"
#include "base/text.h"

namespace vpmuctl {
namespace {

// libvirt prints this prefix, whichever one it was given.
constexpr const char* kCommandLine = "qemu:commandline";
constexpr const char* kArgument = "qemu:arg";
constexpr const char* kQemuNamespace = "http://libvirt.org/schemas/domain/qemu/1.0";
constexpr const char* kOwnDeviceId = "vpmuctl";

class DomainTree {
 public:
  explicit DomainTree(const std::string& xml) {
    // White space and comments may matter to whoever owns some <metadata>.
    document_.load_buffer(xml.data(), xml.size(), pugi::parse_full | pugi::parse_ws_pcdata);
    if (!root()) {
      throw Error(Status::kFailed, "libvirt's definition of the domain is not XML");
    }
  }

  pugi::xml_node root() const { return document_.child("domain"); }
  pugi::xml_node command_line() const { return root().child(kCommandLine); }

  // The argument after each use of an option, which QEMU takes with one dash or two.
  std::vector<pugi::xml_node> values_of(const std::string& option) const {
    std::vector<pugi::xml_node> values;
    for (const pugi::xml_node& argument : command_line().children(kArgument)) {
      const std::string word = argument.attribute("value").value();
      const pugi::xml_node next = argument.next_sibling(kArgument);
      if ((word == option || word == "-" + option) && !next.empty()) {
        values.push_back(next);
      }
    }
    return values;
  }

  void append_option(const char* option, const std::string& value) const {
    for (const char* word : {option, value.c_str()}) {
      command_line().append_child(kArgument).append_attribute("value") = word;
    }
  }

  std::string text() const {
    std::ostringstream xml;
    document_.print(xml, "", pugi::format_raw);
    return xml.str();
  }

 private:
  pugi::xml_document document_;
};

std::string value_of(const pugi::xml_node& argument) { return argument.attribute("value").value(); }

// Either of QEMU's syntaxes: JSON, which may have single quotes, or "vpmu,counters=4".  Gives an
// object, or null if it is damaged.
Json parse_device(std::string text) {
  if (text.starts_with('{')) {
    if (text.find('"') == std::string::npos) {
      std::replace(text.begin(), text.end(), '\'', '"');
    }
    return parse_json(text);
  }
  Json object = Json::object({});
  std::istringstream properties(text);
  for (std::string property; std::getline(properties, property, ',');) {
    const size_t equals = property.find('=');
    const bool bare = equals == std::string::npos;
    if (bare && object.contains("driver")) {
      continue;
    }
    const std::string key = bare ? "driver" : property.substr(0, equals);
    const std::string value = property.substr(bare ? 0 : equals + 1);
    const auto number = parse_number(value);
    object[key] = number ? Json(*number) : Json(value);
  }
  return object;
}

std::vector<pugi::xml_node> device_arguments(const DomainTree& tree) {
  std::vector<pugi::xml_node> devices = tree.values_of("-device");
  std::erase_if(devices, [](const pugi::xml_node& argument) {
    const std::string text = value_of(argument);
    Json device = parse_device(text);
    return device.is_null() ? text.find("vpmu") == text.npos : device["driver"] != "vpmu";
  });
  return devices;
}

// What the device has beside a policy.
Json bare_device(const std::vector<std::string>& devices) {
  const Json device = devices.empty() ? Json() : parse_device(devices.front());
  return device.is_null() ? Json::object({{"driver", "vpmu"}, {"id", kOwnDeviceId}})
                          : without_qemu_policy(device);
}

}  // namespace

QemuDefinition::QemuDefinition(std::string xml) : xml_(std::move(xml)) {
  const DomainTree tree(xml_);
  for (const pugi::xml_node& argument : device_arguments(tree)) {
    devices_.push_back(value_of(argument));
  }
}

std::string QemuDefinition::device_text() const { return join(devices_, " "); }

std::optional<Policy> QemuDefinition::policy() const {
  if (devices_.empty()) {
    return std::nullopt;
  }
  constexpr const char* kDamaged = "damaged vpmu device in <qemu:commandline>";
  const Json device = parse_device(devices_.front());
  if (device.is_null() || devices_.size() > 1) {
    throw Error(Status::kMetadata, "{}: {}", kDamaged,
                device.is_null() ? "it is not valid JSON" : "it appears twice");
  }
  if (device == without_qemu_policy(device)) {
    return std::nullopt;
  }
  Policy policy = read_qemu_policy({device, Error(Status::kMetadata, "{}", kDamaged)});
  // To the device, a property that is empty or 0 is not there.
  if (policy.events.empty()) {
    policy.filter = Filter::kDeny;
  }
  for (std::optional<uint64_t>* number : {&policy.physical, &policy.max_irq_rate}) {
    if (*number == 0) {
      number->reset();
    }
  }
  return policy;
}

std::optional<std::string> QemuDefinition::obstacle() const {
  const DomainTree tree(xml_);
  if (const std::string type = tree.root().attribute("type").value(); type != "qemu") {
    return fmt::format("its type is {}, and vpmu needs QEMU's emulator, <domain type='qemu'>",
                       quote_if_needed(type));
  }
  if (!tree.values_of("-icount").empty()) {
    return std::nullopt;
  }
  return fmt::format(
      "vpmu needs QEMU's -icount, which runs all vCPUs on one thread; if you accept that, add this "
      "with 'virsh edit' inside {}",
      tree.command_line().empty()
          ? fmt::format("<domain>: <commandline xmlns='{}'><arg value='-icount'/>"
                        "<arg value='shift=auto'/></commandline>",
                        kQemuNamespace)
          : "<qemu:commandline>: <qemu:arg value='-icount'/><qemu:arg value='shift=auto'/>");
}

std::string QemuDefinition::with_policy(const std::optional<Policy>& policy) const {
  const DomainTree tree(xml_);
  for (const pugi::xml_node& argument : device_arguments(tree)) {
    tree.command_line().remove_child(argument.previous_sibling(kArgument));
    tree.command_line().remove_child(argument);
  }
  Json device = bare_device(devices_);
  if (policy) {
    device.update(qemu_policy_json(*policy));
  }
  if (device != bare_device({})) {
    tree.append_option("-device", format_json(device, /*compact=*/true));
  }
  return tree.text();
}

std::string QemuDefinition::trial(const std::string& name) const {
  const DomainTree original(xml_);
  const DomainTree tree(fmt::format(
      "<domain type='qemu' xmlns:qemu='{}'><name/><memory unit='MiB'>512</memory><os/><devices>"
      "<controller type='usb' model='none'/><memballoon model='none'/></devices><{}/></domain>",
      kQemuNamespace, kCommandLine));
  tree.root().child("name").text() = name.c_str();
  for (const char* path : {"os/type", "os/loader", "os/kernel", "devices/emulator"}) {
    const pugi::xml_node element = original.root().first_element_by_path(path);
    tree.root().child(element.parent().name()).append_copy(element);
  }
  pugi::xml_node cpu = tree.root().append_copy(original.root().child("cpu"));
  cpu.remove_child("topology");
  cpu.remove_child("numa");
  // Only options that open nothing of the domain's own, which may be running.
  for (const char* option : {"-L", "-bios", "-M", "-machine", "-cpu", "-global"}) {
    for (const pugi::xml_node& argument : original.values_of(option)) {
      tree.append_option(option, value_of(argument));
    }
  }
  tree.append_option("-icount", "shift=0");
  tree.append_option("-device", format_json(bare_device(devices_), /*compact=*/true));
  for (const pugi::xml_node& variable : original.command_line().children("qemu:env")) {
    tree.command_line().append_copy(variable);
  }
  return tree.text();
}

}  // namespace vpmuctl
