#include "server/api/streams.hpp"

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "server/farm/refusal.hpp"

namespace gpumatrix::server {
namespace {

using namespace std::chrono_literals;

/// Proxies and clients give up on a connection that stays silent.
constexpr Duration heartbeat_interval = 15s;
/// A fleet that is starting up changes all the time, and each change can alter why any job waits.
constexpr Duration snapshot_interval = 1s;
/// A snapshot takes the server's one thread about a twentieth of this for each job, so a large run's are
/// rarer.
constexpr Duration snapshot_interval_per_job = 2ms;
/// In a busy run, changes are gathered for this long. Its end is told at once.
constexpr Duration update_interval = 50ms;
/// A log has no heartbeat, since it is the job's own bytes. It is woken by them, and else looks this often.
constexpr Duration log_recheck_interval = 15s;
constexpr Duration longest_claim = 20s;

class RunEvents : public net::BodySource {
public:
  RunEvents(Farm& farm, Store& store, RunId run)
      : farm_(farm), store_(store), run_(run), watch_(farm.run_watchers().watch(run, [this](JobId job) {
          changed_.insert(job);
          if (!is_gathering_ || !farm_.scheduler().has_run(run_)) {
            wake();
          }
        })) {}

  Piece next() override {
    const Time now = farm_.now();
    if (fleet_version_ != farm_.fleet_version() && now >= next_snapshot_) {
      fleet_version_ = farm_.fleet_version();
      const RunView run = farm_.view_run(run_);
      next_snapshot_ = now + std::max(snapshot_interval, snapshot_interval_per_job * std::ssize(run.jobs));
      return event("snapshot", run);
    }
    is_gathering_ =
        !changed_.empty() && now < last_sent_ + update_interval && farm_.scheduler().has_run(run_);
    if (is_gathering_) {
      return {.patience = last_sent_ + update_interval - now};
    }
    if (!changed_.empty()) {
      RunView update{found(store_.runs.find(run_), "such run")};
      for (const JobId job : changed_) {
        update.jobs.push_back(farm_.view_job(job));
      }
      return event("update", update);
    }
    if (now >= last_sent_ + heartbeat_interval) {
      last_sent_ = now;
      return {.bytes = ":\n\n"};
    }
    return {.patience = snapshot_interval};
  }

private:
  Piece event(std::string_view name, const RunView& run) {
    changed_.clear();
    last_sent_ = farm_.now();
    return {.bytes = formatted("event: {}\ndata: {}\n\n", name, encode_json(run)),
            .last = run.verdict.has_value()};
  }

  Farm& farm_;
  Store& store_;
  RunId run_;
  std::set<JobId> changed_;
  bool is_gathering_ = false;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> fleet_version_;
  Time next_snapshot_;
  Time last_sent_;
  Watch watch_;
};

class JobLog : public net::BodySource {
public:
  JobLog(Farm& farm, Store& store, const LogRequest& request)
      : store_(store),
        request_(request),
        watch_(farm.job_watchers().watch(request.job, [this] { wake(); })) {}

  Piece next() override {
    if (!request_.attempt) {
      const JobRecord job = found(store_.runs.find_job(request_.job), "such job");
      if (request_.follow && job.status.state == JobState::queued) {
        return {.patience = log_recheck_interval};
      }
      const auto attempts = store_.attempts.of_job(job.id);
      if (attempts.empty()) {
        return {.last = true};
      }
      request_.attempt = attempts.back().view.id;
    }
    const AttemptId attempt = *request_.attempt;
    if (const auto tail_bytes = std::exchange(request_.tail_bytes, std::nullopt)) {
      request_.offset = std::max(request_.offset, store_.attempts.log_size(attempt) - *tail_bytes);
    }
    std::string bytes = store_.attempts.read_log(attempt, request_.offset);
    request_.offset += std::ssize(bytes);
    const bool last =
        bytes.empty() &&
        (!request_.follow || has_ended(found(store_.attempts.find(attempt), "such attempt").view.state));
    return {.bytes = std::move(bytes), .last = last, .patience = log_recheck_interval};
  }

private:
  Store& store_;
  LogRequest request_;
  Watch watch_;
};

class ClaimAnswer : public net::BodySource {
public:
  ClaimAnswer(Farm& farm, WorkerId worker, Claim claim)
      : farm_(farm),
        worker_(std::move(worker)),
        claim_(std::move(claim)),
        deadline_(farm.now() + std::min(farm.policy().lease / 3, longest_claim)) {
    farm_.open_claim(worker_, claim_);
    watch_ = farm_.worker_watchers().watch(worker_, [this] { wake(); });
  }
  ClaimAnswer(const ClaimAnswer&) = delete;
  ClaimAnswer& operator=(const ClaimAnswer&) = delete;
  ~ClaimAnswer() override { close(); }

  Piece next() override {
    const Orders orders = farm_.orders_for(worker_, claim_);
    const Duration left = deadline_ - farm_.now();
    if (orders.start.empty() && orders.stop.empty() && left > 0s) {
      return {.patience = left};
    }
    close();
    return {.bytes = encode_json(orders), .last = true};
  }

private:
  /// A worker that has reconnected may have a newer claim open, which this must not close.
  void close() {
    watch_.reset();
    if (!farm_.worker_watchers().is_watched(worker_)) {
      farm_.close_claim(worker_);
    }
  }

  Farm& farm_;
  WorkerId worker_;
  Claim claim_;
  Time deadline_;
  Watch watch_;
};

class Guarded : public net::BodySource {
public:
  Guarded(std::unique_ptr<net::BodySource> source, std::function<void()> check)
      : source_(std::move(source)), check_(std::move(check)) {
    source_->set_on_wake([this] { wake(); });
  }

  Piece next() override {
    check_();
    return source_->next();
  }

private:
  std::unique_ptr<net::BodySource> source_;
  std::function<void()> check_;
};

}  // namespace

std::unique_ptr<net::BodySource> run_events(Farm& farm, Store& store, RunId run) {
  return std::make_unique<RunEvents>(farm, store, run);
}

std::unique_ptr<net::BodySource> job_log(Farm& farm, Store& store, const LogRequest& request) {
  return std::make_unique<JobLog>(farm, store, request);
}

std::unique_ptr<net::BodySource> claim_answer(Farm& farm, const WorkerId& worker, const Claim& claim) {
  return std::make_unique<ClaimAnswer>(farm, worker, claim);
}

std::unique_ptr<net::BodySource> guarded(std::unique_ptr<net::BodySource> source,
                                         std::function<void()> check) {
  return std::make_unique<Guarded>(std::move(source), std::move(check));
}

}  // namespace gpumatrix::server
