#pragma once

#include <map>
#include <random>

#include "server/farm/farm.hpp"
#include "server/farm/refusal.hpp"
#include "tests/simulation/checker.hpp"

namespace gpumatrix::simulation {

using namespace std::chrono_literals;
using Action = std::function<void()>;

inline constexpr server::Policy policy{.lease = 30s, .queue_timeout = 1000h, .max_attempts = 3};

/// A clock, a network and the real farm on a real store. All that happens follows from the seed.
class World {
public:
  /// `plant` is SQL that is run on each new connection to the store.
  World(std::uint64_t seed, fs::path folder, std::string plant);

  [[nodiscard]] Time now() const { return now_; }
  void after(Duration delay, Action action) { agenda_.emplace(now_ + delay, std::move(action)); }
  /// Does the next thing, and checks the store.
  void step();

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  Duration up_to(Duration limit) { return Duration(below(static_cast<int>(limit.count()))); }
  /// Never, once the faults have stopped.
  bool fault(int percent) { return stormy_ && below(100) < percent; }
  void stop_faults() { stormy_ = false; }
  /// The percentage of attempts that end in a fault of their machine.
  [[nodiscard]] int breakdowns() const { return breakdowns_; }

  /// One way over the network: it may be lost, late or repeated.
  void transmit(const Action& arrive);
  /// There, if the server is up. `serve` transmits its own answer; a failed write gives none.
  void request(const Action& serve);

  /// Answers a long poll when it has an answer.
  void hold_claim(const server::WorkerId& worker, const Claim& claim,
                  std::function<void(const Orders&)> answer);

  void crash_server(Duration downtime);
  void fill_disk(Duration until_freed);

  [[nodiscard]] bool is_up() const { return farm_ != nullptr; }
  server::Farm& farm() { return *farm_; }
  server::Store& store() { return *store_; }
  Checker& checker() { return checker_; }

private:
  struct OpenClaim;

  void start_server();
  void tick();
  void poll_claim(int id);
  void serve_now(const Action& serve);

  std::mt19937_64 random_;
  fs::path folder_;
  std::string plant_;
  int unreliability_;
  int breakdowns_;
  bool stormy_ = true;
  Time now_{1000h};
  std::multimap<Time, Action> agenda_;
  Checker checker_;
  std::unique_ptr<server::Store> store_;
  std::unique_ptr<server::Farm> farm_;
  std::map<int, std::shared_ptr<OpenClaim>> claims_;
  int last_claim_ = 0;
  bool served_ = false;
};

}  // namespace gpumatrix::simulation
