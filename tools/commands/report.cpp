// SPDX-License-Identifier: MIT
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/program.h"
#include "report/formats.h"
#include "report/recording_reader.h"

namespace vpmuctl {
namespace {

constexpr const char* kDefaultInput = "perf.data";

struct Format {
  std::string_view name;
  std::string (*write)(const Profile&);  // Null for the table.
  bool binary = false;
};

constexpr std::array<Format, 4> kFormats = {{{"table", nullptr},
                                             {"folded", format_folded},
                                             {"pprof", format_pprof, true},
                                             {"flamegraph", format_flame_graph}}};

std::string input_path(const Arguments& arguments) {
  return arguments.has("--input") ? arguments.text("--input") : kDefaultInput;
}

bool writes_file(const Arguments& arguments) {
  return arguments.has("--output") && arguments.text("--output") != "-";
}

const Format& chosen_format(const Environment& environment, const Arguments& arguments) {
  const std::string name = arguments.has("--format") ? arguments.text("--format") : "table";
  const auto* format = std::ranges::find(kFormats, lower(name), &Format::name);
  if (format == kFormats.end()) {
    throw Error(Status::kUsage, "--format is table, folded, pprof or flamegraph, not {}",
                quote(name));
  }
  if (format->write != nullptr && arguments.has("--top")) {
    throw Error(Status::kUsage, "--top is for the table, not for --format {}", format->name);
  }
  if (writes_file(arguments)) {
    const std::string input = input_path(arguments) == "-" ? "/dev/stdin" : input_path(arguments);
    if (std::error_code ignored;
        std::filesystem::equivalent(input, arguments.text("--output"), ignored)) {
      throw Error(Status::kUsage, "the output would overwrite the recording");
    }
  } else if (format->write != nullptr && arguments.has("--json")) {
    throw Error(Status::kUsage, "--json and --format {} can't share the output; add -o FILE",
                format->name);
  } else if (format->binary && &environment.out == &std::cout && isatty(STDOUT_FILENO) != 0) {
    throw Error(Status::kUsage, "--format {} is not for a terminal; add -o FILE", format->name);
  }
  return *format;
}

std::string unpadded(std::span<const char> text) {
  return {text.data(), strnlen(text.data(), text.size())};
}

Provenance read_input(const Environment& environment, const std::string& path, SampleSink& sink) {
  std::ifstream file;
  if (path != "-") {
    file.open(path, std::ios::binary);
    if (!file) {
      throw file_error("read", path, errno);
    }
  }
  const auto summary = path == "-" ? read_recording(environment.in, "the input", sink)
                                   : read_recording(file, path, sink);
  Provenance provenance{.event = unpadded(summary.event),
                        .hypervisor = unpadded(summary.hypervisor),
                        .lost = summary.lost,
                        .spurious = summary.spurious,
                        .duration_ns = summary.duration_ns};
  if (summary.ending == perf_format::Ending::kUnfinished) {
    provenance.notes.emplace_back(
        "the recording is still being written, or its recorder was killed");
  } else if (summary.ending == perf_format::Ending::kCutShort) {
    provenance.notes.emplace_back("the recording was cut short, as by a full disk");
  }
  return provenance;
}

// Every life of the domain.  An id may have passed to another domain during the recording.
std::set<uint32_t> serials_of(const StackCounts& counts, const std::string& text) {
  std::set<uint32_t> serials = counts.called(text);
  for (const uint32_t serial : serials) {
    const DomainIdentity& first = counts.domains().at(*serials.begin());
    const DomainIdentity& domain = counts.domains().at(serial);
    if (first.name != domain.name && first.uuid != domain.uuid) {
      throw Error(Status::kUsage, "{} means both {} and {} in this recording; use a name or UUID",
                  quote(text), quote_if_needed(first.name), quote_if_needed(domain.name));
    }
  }
  return serials;
}

Profile read_profile(const Environment& environment, const Arguments& arguments) {
  std::vector<SymbolSource> sources = load_symbol_sources(arguments);
  StackCounts counts;
  Provenance provenance = read_input(environment, input_path(arguments), counts);
  if (const auto note = drop_other_xen(sources, provenance.hypervisor)) {
    provenance.notes.push_back(*note);
  }
  for (const SymbolSource& source : sources) {
    if (source.domain) {
      serials_of(counts, *source.domain);
    }
  }
  if (arguments.has("--domain")) {
    const std::set<uint32_t> serials = serials_of(counts, arguments.text("--domain"));
    if (serials.empty()) {
      throw Error(Status::kUnknownDomain, "the recording has no samples of a domain {}",
                  quote(arguments.text("--domain")));
    }
    counts.keep_only(serials);
  }
  return make_profile(counts, sources, std::move(provenance));
}

void write_file(const std::string& path, const std::string& bytes) {
  if (std::error_code ignored; std::filesystem::is_other(path, ignored)) {  // A device or a pipe.
    if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) {
      throw file_error("write", path, errno);
    }
    return;
  }
  OutputFile file(path);
  if (const int error = file.write_at(0, bytes).error) {
    throw file_error("write", path, error);
  }
  file.publish();
}

Report report(const Environment& environment, const Arguments& arguments) {
  const Format& format = chosen_format(environment, arguments);
  const size_t top = arguments.number("--top").value_or(SIZE_MAX);
  const Profile profile = read_profile(environment, arguments);
  Report result{.text = format.write ? format.write(profile) : format_summary(profile, top),
                .notes = profile.notes};
  if (arguments.has("--json")) {
    result.json = summary_json(profile, top);
  }
  if (writes_file(arguments)) {
    const std::string& path = arguments.text("--output");
    if (format.write == nullptr && arguments.has("--json")) {
      std::ostringstream json;
      print_report(json, result, /*json=*/true, /*compact=*/false);
      write_file(path, json.str());
      return {.streamed = true};
    }
    write_file(path, result.text);
    result.text = fmt::format("Wrote {}: {}.\n", quote_if_needed(path), profile.headline());
  } else if (format.write != nullptr) {
    // Another program reads this output, and would choke on them.
    std::ranges::for_each(std::exchange(result.notes, {}), log_warning);
  }
  return result;
}

}  // namespace

Command report_command() {
  std::vector<Parameter> parameters = {
      {.name = "--input",
       .help = "The recording, or - for standard input (default: perf.data)",
       .value = "FILE",
       .short_name = "-i"},
      {.name = "--format", .help = "table (default), folded, pprof or flamegraph", .value = "NAME"},
      {.name = "--output",
       .help = "Write to this file, not to standard output",
       .value = "FILE",
       .short_name = "-o"},
      {.name = "--domain",
       .help = "Only this domain's samples",
       .value = "DOMAIN",
       .short_name = "-d",
       .completion = Completion::kRunningDomain},
      {.name = "--top", .help = "List only the first N functions", .value = "N"}};
  std::ranges::move(symbol_parameters(), std::back_inserter(parameters));
  return {.name = "report",
          .summary = "Show a recording by domain and function, or convert it",
          .parameters = parameters,
          .examples = {"report --kernel web=web.kallsyms --program web=./server",
                       "report --format flamegraph -o host.svg",
                       "report -i monday.data --format pprof -o monday.pb.gz"},
          .run = report};
}

}  // namespace vpmuctl
