// SPDX-License-Identifier: MIT
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/program.h"
#include "cli/symbols.h"
#include "report/formats.h"
#include "report/recording_reader.h"
#include "report/summary.h"

namespace vpmuctl {
namespace {

constexpr const char* kDefaultInput = "perf.data";

struct Format {
  std::string_view name;
  std::string (*write)(const Profile&);  // Null for the table, as text or as JSON.
  bool binary = false;
};

constexpr std::array<Format, 5> kFormats = {{{"table", nullptr},
                                             {"json", nullptr},
                                             {"folded", format_folded},
                                             {"pprof", format_pprof, true},
                                             {"flamegraph", format_flame_graph}}};

std::string input_path(const Arguments& arguments) {
  return arguments.text_or("--input", kDefaultInput);
}

constexpr const char* kStandardOutput = "/dev/stdout";

std::string output_path(const Arguments& arguments) {
  const bool given = arguments.has("--output") && arguments.text("--output") != "-";
  return given ? arguments.text("--output") : kStandardOutput;
}

bool writes_file(const Arguments& arguments) { return output_path(arguments) != kStandardOutput; }

const Format& named_format(const Arguments& arguments) {
  const std::string name(arguments.has("--format")
                             ? arguments.text("--format")
                             : format_by_suffix(output_path(arguments)).value_or("table"));
  const auto* format = std::ranges::find(kFormats, lower(trim(name)), &Format::name);
  if (format != kFormats.end()) {
    return *format;
  }
  if (arguments.has("--format")) {
    throw Error(Status::kUsage, "--format is table, json, folded, pprof or flamegraph, not {}",
                quote(name));
  }
  throw Error(Status::kUsage,
              "the name {} stands for the format {}, which report does not write; end it in .txt, "
              ".json, .folded, .pb.gz or .svg, or give --format",
              quote_if_needed(output_path(arguments)), name);
}

const Format& chosen_format(const Environment& environment, const Arguments& arguments) {
  const Format& format = named_format(arguments);
  if (format.write != nullptr && arguments.has("--top")) {
    throw Error(Status::kUsage, "--top is for the table, not for --format {}", format.name);
  }
  if (writes_file(arguments)) {
    return format;
  }
  if (format.write != nullptr && arguments.has("--json")) {
    throw Error(Status::kUsage, "--json and --format {} can't share the output; add -o FILE",
                format.name);
  }
  if (format.binary && &environment.out == &std::cout && isatty(STDOUT_FILENO) != 0) {
    throw Error(Status::kUsage, "--format {} is not for a terminal; add -o FILE", format.name);
  }
  return format;
}

void protect_inputs(const Arguments& arguments, const std::vector<SymbolSource>& sources) {
  const std::string output = output_path(arguments);
  const std::string recording = input_path(arguments);
  require_apart(output, recording == "-" ? "/dev/stdin" : recording, "the recording");
  for (const SymbolSource& source : sources) {
    require_apart(output, source.path, "the symbols in");
  }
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

bool sampled_hypervisor(const StackCounts& counts) {
  return std::ranges::any_of(counts.stacks(), [](const auto& entry) {
    return !entry.first.frames_in(Mode::kHypervisor).empty();
  });
}

Profile read_profile(const Environment& environment, const Arguments& arguments) {
  std::vector<SymbolSource> sources = load_symbols(environment.backends, arguments);
  protect_inputs(arguments, sources);
  StackCounts counts;
  Provenance provenance = read_input(environment, input_path(arguments), counts);
  if (const auto note = drop_other_build(sources, provenance.hypervisor);
      note && sampled_hypervisor(counts)) {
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

std::string json_text(const Report& result) {
  std::ostringstream json;
  json.exceptions(std::ios::badbit);  // Or a lack of memory would cut the text short.
  print_report(json, result, /*json=*/true, /*compact=*/false);
  return json.str();
}

Report report(const Environment& environment, const Arguments& arguments) try {
  const Format& format = chosen_format(environment, arguments);
  const size_t top = arguments.number("--top").value_or(SIZE_MAX);
  const Profile profile = read_profile(environment, arguments);
  Report result{.notes = profile.notes};
  const bool json = arguments.has("--json") || format.name == "json";
  if (json) {
    result.json = summary_json(profile, top);
  }
  result.text = format.write ? format.write(profile)
                : json       ? json_text(result)
                             : format_summary(profile, top);
  if (writes_file(arguments)) {
    const std::string path = output_path(arguments);
    write_file(path, result.text);
    result.text = fmt::format("Wrote {}: {}.\n", quote_if_needed(path), profile.headline());
    result.streamed = format.write == nullptr && arguments.has("--json");
  } else if (format.write != nullptr) {
    // Another program reads this output, and would choke on them.
    for (const std::string& note : std::exchange(result.notes, {})) {
      spdlog::warn(note);
    }
  } else if (json) {
    environment.out << result.text;
    result.streamed = true;
  }
  return result;
} catch (const std::bad_alloc&) {
  throw Error(Status::kFailed, "there is not enough memory for a report of {}",
              quote_if_needed(input_path(arguments)));
}

}  // namespace

Command report_command() {
  const std::vector<Parameter> parameters = {
      {.name = "--input",
       .help = "The recording, or - for standard input (default: perf.data)",
       .value = "FILE",
       .short_name = "-i"},
      {.name = "--format",
       .help = "table, json, folded, pprof or flamegraph (default: by the suffix of -o, or table)",
       .value = "NAME"},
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
  return {.name = "report",
          .summary = "Show a recording by domain and function, or convert it",
          .parameters = parameters,
          .examples = {"report --kernel web=web.kallsyms --program web=./server",
                       "report -o host.svg", "report -i monday.data -o monday.pb.gz"},
          .run = report,
          .takes_symbols = true};
}

}  // namespace vpmuctl
