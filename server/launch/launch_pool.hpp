#pragma once

#include <future>
#include <list>

#include "server/farm/farm.hpp"
#include "server/launch/demand.hpp"
#include "server/launch/launcher.hpp"

namespace gpumatrix::server {

/// The launches of one pool, from their record to their end. It talks to its engine in rounds, one at a time
/// and on another thread: each cancels, starts, and then lists.
class LaunchPool {
public:
  /// Adopts the launches that the store has for it.
  LaunchPool(const LaunchConfig& config, std::string prefix, std::unique_ptr<Launcher> launcher, Farm& farm,
             Store& store);
  LaunchPool(const LaunchPool&) = delete;
  LaunchPool& operator=(const LaunchPool&) = delete;
  ~LaunchPool() { stop_.request_stop(); }

  [[nodiscard]] const LaunchConfig& config() const { return config_; }

  /// Takes in a round that has ended, and gives up on workers that do not come or do not work.
  void observe();
  [[nodiscard]] Supply supply() const;
  /// False while it backs off from such jobs, because a worker of its could not do them.
  [[nodiscard]] bool would_try(const Needs& needs) const;
  /// Starts or withdraws so many launches, and begins a round if one is due.
  void adjust(int change, const std::string& server_url);
  void await_round() const;

  [[nodiscard]] bool has_token(TokenId token) const;
  /// For a worker with one of its tokens. `waiting` are the jobs that the pool may serve. Throws Refusal for
  /// all but the first.
  WorkerInfo admit(TokenId token, const WorkerId& worker, const WorkerInfo& info,
                   const std::vector<Needs>& waiting);
  void note_attempt(const WorkerId& worker);

  /// Why such a job has no worker of this pool yet.
  [[nodiscard]] std::string explain(const Needs& needs) const;
  [[nodiscard]] LauncherView view() const;

private:
  struct Launch : LaunchRecord {
    /// Until it has been handed to the engine.
    std::optional<LaunchOrder> order;
    std::optional<Sighting> seen;
    std::optional<Time> running_since;
    std::optional<Time> joined_at;
    bool has_worked = false;
    /// A worker that has left by itself gets a moment to clean up and exit.
    Time cancel_at;
    /// The engine has taken its cancellation.
    bool is_cancelled = false;

    [[nodiscard]] bool is_due_to_cancel(Time now) const {
      return state == LaunchState::ending && !is_cancelled && now >= cancel_at;
    }
    [[nodiscard]] bool is_spare() const { return state != LaunchState::ending && !has_worked; }
  };

  struct Backoff {
    int failures = 0;
    Time until;
    std::string reason;

    void fail(std::string why, Time now);
  };

  struct Round {
    Strings cancels;
    std::vector<LaunchOrder> starts;
    /// How many of each went through. After a failure no more are tried.
    std::size_t cancelled = 0;
    std::size_t started = 0;
    std::string refusal;
    std::string trouble;
    std::optional<std::vector<Sighting>> sightings;
  };

  static Round do_round(Launcher& launcher, Round round, const std::stop_token& stop);
  void begin_round();
  void end_round(const Round& round);
  void take_sightings(const std::vector<Sighting>& sightings, Strings& failures);
  void watch_over(Launch& launch, Strings& failures);
  void add_launch(const std::string& server_url);
  void withdraw(int count);
  /// From here on its token is void, and its worker has no job.
  void end(Launch& launch, const std::string& why);
  [[nodiscard]] std::string note() const;

  const LaunchConfig& config_;
  std::string prefix_;
  std::unique_ptr<Launcher> launcher_;
  Farm& farm_;
  Store& store_;
  /// Oldest first.
  std::list<Launch> launches_;
  Backoff backoff_;
  std::vector<std::pair<Needs, Backoff>> misfits_;
  /// Why the last round could not cancel or list.
  std::string trouble_;
  /// Nothing is started until the engine has said what it has already.
  bool has_listed_ = false;
  Time last_round_;
  std::stop_source stop_;
  std::future<Round> round_;
};

}  // namespace gpumatrix::server
