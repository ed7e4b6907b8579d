// SPDX-License-Identifier: MIT
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "base/screen.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/measuring.h"
#include "cli/program.h"
#include "cli/time_span.h"
#include "cli/usage_view.h"

namespace vpmuctl {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using TopRow = const DomainUsage&;

constexpr auto kDefaultDelay = 3s;
constexpr auto kLongestDelay = 30min;
constexpr auto kFirstPage = 500ms;  // Nobody wants to watch an empty screen.
constexpr auto kSpareTime = 10s;    // Counting goes on this long after a reading is due.

struct Order {
  const char* name;
  bool (*before)(TopRow, TopRow);
};

constexpr Order kOrders[] = {
    {"cpu", [](TopRow a, TopRow b) { return a.totals.running_ns > b.totals.running_ns; }},
    {"cycles", [](TopRow a, TopRow b) { return a.totals.cycles > b.totals.cycles; }},
    {"instructions",
     [](TopRow a, TopRow b) { return a.totals.instructions > b.totals.instructions; }},
    {"ipc", [](TopRow a, TopRow b) { return ipc(a.totals) > ipc(b.totals); }},
    {"id", [](TopRow a, TopRow b) { return a.domain.id < b.domain.id; }},
    {"name", [](TopRow a, TopRow b) { return a.domain.name < b.domain.name; }},
};

struct Settings {
  std::chrono::nanoseconds delay;
  uint64_t iterations;
  size_t order;
};

size_t parse_order(const std::string& text) {
  std::vector<std::string> names;
  for (const Order& order : kOrders) {
    if (lower(trim(text)) == order.name) {
      return names.size();
    }
    names.emplace_back(order.name);
  }
  throw Error(Status::kUsage, "--sort needs one of {}, not {}", join(names, ", "), quote(text));
}

Settings parse_settings(const Arguments& arguments) {
  const Settings settings = {seconds_option(arguments, "--delay").value_or(kDefaultDelay),
                             count_option(arguments, "--iterations").value_or(UINT64_MAX),
                             arguments.has("--sort") ? parse_order(arguments.text("--sort")) : 0};
  if (settings.delay > kLongestDelay) {
    throw Error(Status::kLimit, "--delay can be {} minutes at most", kLongestDelay.count());
  }
  return settings;
}

// The growth from each reading to the next.
class Meter {
 public:
  Meter(const Inventory& inventory, std::chrono::nanoseconds delay)
      : reader_(inventory),
        keep_(std::chrono::ceil<std::chrono::seconds>(delay) + kSpareTime),
        last_(reader_.read(keep_)) {}

  // Unset if we were held up for so long that counting may have paused.
  std::optional<Usage> next() {
    const Usage before = std::exchange(last_, reader_.read(keep_));
    const Usage growth = last_.since(before);
    return std::chrono::nanoseconds(growth.time_ns) <= keep_ ? std::optional(growth) : std::nullopt;
  }

 private:
  UsageReader reader_;
  std::chrono::seconds keep_;
  Usage last_;
};

Usage sorted(Usage usage, size_t order) {
  std::stable_sort(usage.domains.begin(), usage.domains.end(), kOrders[order].before);
  return usage;
}

std::string table(const Usage& usage, bool commas) {
  const auto rate = [&](std::optional<uint64_t> count, double seconds) -> std::string {
    const uint64_t value = std::llround(static_cast<double>(count.value_or(0)) / seconds);
    return !count ? "-" : commas ? with_commas(value) : std::to_string(value);
  };
  // As wide as their usual values, so that the columns stand still.
  Table rows = {
      {"  ID", " CPU%", "      CYCLES/S", "INSTRUCTIONS/S", " IPC", " MEASURED", "DOMAIN"}};
  for (const auto& [domain, totals, own_clock_ns] : usage.domains) {
    const double seconds =
        static_cast<double>(std::max<uint64_t>(own_clock_ns.value_or(usage.time_ns), 1)) / 1e9;
    rows.push_back({std::to_string(domain.id),
                    fmt::format("{:.1f}", static_cast<double>(totals.running_ns) / seconds / 1e7),
                    rate(measured_cycles(totals), seconds),
                    rate(measured_instructions(totals), seconds), ipc_text(totals),
                    measured_text(totals), quote_if_needed(domain.name)});
  }
  return format_table(rows, rows[0].size() - 1);
}

Screen::Page page(const Usage& usage, size_t order, const std::string& host) {
  Screen::Page page;
  page.title = fmt::format("vpmuctl top: {} on {}, over {:.1f} s, by {}",
                           count_of(usage.domains.size(), "domain"), host,
                           static_cast<double>(usage.time_ns) / 1e9, kOrders[order].name);
  std::istringstream lines(table(sorted(usage, order), /*commas=*/true));
  std::getline(lines, page.heading);
  for (std::string line; std::getline(lines, line);) {
    page.rows.push_back(line);
  }
  page.footer = "q quit   s sort   arrows scroll   MEASURED: time with a counter free";
  return page;
}

void run_live(Meter& meter, Settings settings, const std::string& host) {
  Interruption interruption;
  Screen screen;
  Usage usage = meter.next().value_or(Usage());
  auto due = Clock::now() + std::min<std::chrono::nanoseconds>(settings.delay, kFirstPage);
  for (;;) {
    const Screen::Key key = screen.key();
    settings.order = (settings.order + (key == Screen::Key::kSort ? 1 : 0)) % std::size(kOrders);
    if (key == Screen::Key::kQuit || interruption.requested()) {
      return;
    }
    if (Clock::now() >= due) {
      if (settings.iterations == 0) {
        return;
      }
      if (const auto growth = meter.next()) {
        usage = *growth;
        --settings.iterations;
      }
      due = Clock::now() + settings.delay;
    }
    screen.show(page(usage, settings.order, host));
    interruption.wait(key == Screen::Key::kNone ? due - Clock::now() : 0ns, STDIN_FILENO);
  }
}

void run_batch(Meter& meter, const Settings& settings, const Environment& environment,
               const Arguments& arguments) {
  Interruption interruption;
  for (uint64_t left = settings.iterations; left != 0 && !interruption.wait(settings.delay);) {
    const auto growth = meter.next();
    if (!growth) {
      continue;
    }
    --left;
    const Usage usage = sorted(*growth, settings.order);
    Report report{table(usage, /*commas=*/false), usage_json(usage)};
    if (arguments.has("--json")) {
      report.notes = usage_notes(usage, *environment.hypervisor);
    }
    stream_report(environment, arguments, report);
  }
}

Report top(const Environment& environment, const Arguments& arguments) {
  const Settings settings = parse_settings(arguments);
  const Inventory inventory = open_inventory_to_measure(environment, arguments);
  Meter meter(inventory, settings.delay);
  if (is_interactive(environment) && !arguments.has("--batch") && !arguments.has("--json")) {
    Hypervisor& host = *environment.hypervisor;
    const Pmu pmu = host.pmu();
    run_live(meter, settings,
             host.capabilities().pmu_per_domain ? pmu.hypervisor : count_of(pmu.cpus, "CPU"));
  } else {
    run_batch(meter, settings, environment, arguments);
  }
  return {.streamed = true};
}

}  // namespace

Command top_command() {
  return {
      .name = "top",
      .summary = "Watch each domain's cycles and instructions",
      .parameters = {{.name = "--batch",
                      .help = "Print one table after another, as without a terminal",
                      .short_name = "-b"},
                     {.name = "--delay",
                      .help = "The time between tables (3)",
                      .value = "SECONDS",
                      .short_name = "-d"},
                     {.name = "--iterations",
                      .help = "Stop after N tables",
                      .value = "N",
                      .short_name = "-i"},
                     {.name = "--sort",
                      .help = "cpu (the default), cycles, instructions, ipc, id or name",
                      .value = "KEY",
                      .short_name = "-s"}},
      .examples = {"top", "top -b -d 1 -i 60 --sort ipc", "top --json"},
      .run = top,
  };
}

}  // namespace vpmuctl
