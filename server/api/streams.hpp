#pragma once

#include "net/http.hpp"
#include "server/farm/farm.hpp"

// Bodies that are not there all at once.

namespace gpumatrix::server {

/// Server-sent events: a `snapshot` of the run, then an `update` with the jobs that changed, to its verdict.
std::unique_ptr<net::BodySource> run_events(Farm& farm, Store& store, RunId run);

struct LogRequest {
  JobId job = 0;
  /// The job's current or last attempt if empty.
  std::optional<AttemptId> attempt;
  std::int64_t offset = 0;
  /// Start no earlier than this far from the end.
  std::optional<std::int64_t> tail_bytes;
  /// Go on until the attempt has ended.
  bool follow = false;
};

std::unique_ptr<net::BodySource> job_log(Farm& farm, Store& store, const LogRequest& request);

/// A worker's orders: as soon as there are any, or else none in time for it to renew its lease.
std::unique_ptr<net::BodySource> claim_answer(Farm& farm, const WorkerId& worker, const Claim& claim);

/// Calls `check` before each piece. It throws to break the stream off.
std::unique_ptr<net::BodySource> guarded(std::unique_ptr<net::BodySource> source,
                                         std::function<void()> check);

}  // namespace gpumatrix::server
