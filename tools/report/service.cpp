// SPDX-License-Identifier: MIT
#include "report/service.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "report/formats.h"

namespace vpmuctl {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kKeepCounting = 4 * Service::kRenewal;
constexpr uint64_t kDefaultSeconds = 30;  // As pprof's clients expect.
// A scraper that profiles without a pause asks for the next just before the last has ended.
constexpr auto kPatience = 2s;
// Guests choose their stacks, and must not choose how much memory we use.
constexpr size_t kMaxStacks = 50000;

constexpr const char* kIndex =
    "/metrics                        Prometheus metrics for each domain\n"
    "/debug/pprof/profile?seconds=N  A pprof profile of the whole host\n";

// pprof shows its user the text of an error only if it has this header.
HttpResponse refusal(HttpResponse::Status status, const std::string& why) {
  return {.status = status, .body = one_line(why) + "\n", .headers = {{"X-Go-Pprof", "1"}}};
}

HttpResponse profile_response(std::string body) {
  return {.body = std::move(body),
          .type = "application/octet-stream",
          .headers = {{"Content-Disposition", "attachment; filename=\"profile.pb.gz\""}}};
}

}  // namespace

void Service::keep_counting() {
  const std::lock_guard lock(host_);
  usage_.read(kKeepCounting);
}

HttpResponse Service::answer(const HttpRequest& request) {
  if (request.path() == "/metrics") {
    return metrics();
  }
  if (request.path() == "/debug/pprof/profile") {
    return profile(request);
  }
  return {request.path() == "/" ? HttpResponse::kOk : HttpResponse::kNotFound, kIndex};
}

HttpResponse Service::metrics() {
  const std::lock_guard lock(host_);
  return {.body = format_metrics(usage_.read(kKeepCounting), counts_), .type = kMetricsType};
}

HttpResponse Service::profile(const HttpRequest& request) {
  const auto asked = request.query("seconds");
  const uint64_t seconds =
      asked ? parse_number(*asked).value_or(0) : std::min(kDefaultSeconds, settings_.max_seconds);
  if (seconds == 0 || seconds > settings_.max_seconds) {
    return refusal(HttpResponse::kBadRequest,
                   fmt::format("seconds must be a whole number from 1 to {} (--max-seconds)",
                               settings_.max_seconds));
  }
  if (request.is_head()) {
    return {.status = HttpResponse::kBadMethod, .headers = {{"Allow", "GET"}}};
  }
  const std::unique_lock turn(profiling_, kPatience);
  if (!turn) {
    return unavailable(&ProfileCounts::busy, "the sampler is busy with another client's profile");
  }
  const std::chrono::nanoseconds start = std::chrono::system_clock::now().time_since_epoch();
  StackCounts stacks(kMaxStacks);
  std::optional<SamplingTotals> totals;
  try {
    totals = sample(request, std::chrono::seconds(seconds), stacks);
  } catch (const Error& error) {
    if (error.status() != Status::kBusy) {
      throw;
    }
    return unavailable(&ProfileCounts::busy, error.what());
  }
  if (!totals) {
    return unavailable(&ProfileCounts::abandoned, "the connection was closed during the profile");
  }
  return profile_response(
      format_pprof(make_profile(stacks, settings_.symbols,
                                {.event = settings_.sampling.event.name,
                                 .lost = totals->lost,
                                 .spurious = totals->spurious,
                                 .duration_ns = totals->duration_ns,
                                 .start_unix_ns = static_cast<uint64_t>(start.count())})));
}

std::optional<SamplingTotals> Service::sample(const HttpRequest& request, std::chrono::seconds time,
                                              StackCounts& counts) {
  std::unique_lock lock(host_);
  SamplingSession session(directory_, settings_.sampling, "vpmuctl serve", settings_.lock_path);
  const auto end = Clock::now() + time;
  for (auto now = Clock::now(); now < end; now = Clock::now()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - now);
    lock.unlock();
    const bool wanted = request.wait(std::min(left, session.poll_interval()));
    lock.lock();
    if (!wanted) {
      return std::nullopt;
    }
    if (!session.poll(counts)) {
      throw Error(Status::kBusy, "the sampler was taken away during the profile");
    }
  }
  const SamplingTotals totals = session.finish(counts);
  ++counts_.served;
  counts_.counter_samples += totals.delivered - totals.timer;
  counts_.timer_samples += totals.timer;
  counts_.lost_samples += totals.lost;
  return totals;
}

HttpResponse Service::unavailable(uint64_t ProfileCounts::*result, const std::string& why) {
  const std::lock_guard lock(host_);
  ++(counts_.*result);
  HttpResponse response = refusal(HttpResponse::kUnavailable, why);
  response.headers.emplace_back("Retry-After", "10");
  return response;
}

}  // namespace vpmuctl
