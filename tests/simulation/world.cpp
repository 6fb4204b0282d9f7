#include "tests/simulation/world.hpp"

#include "core/protocol/json.hpp"
#include "server/api/streams.hpp"

namespace gpumatrix::simulation {

/// A claim that the server has not answered yet.
struct World::OpenClaim {
  std::unique_ptr<net::BodySource> source;
  std::function<void(const Orders&)> answer;
};

World::World(std::uint64_t seed, fs::path folder, std::string setup_sql)
    : random_(seed),
      folder_(std::move(folder)),
      setup_sql_(std::move(setup_sql)),
      network_fault_percent_(random_below(25)),
      machine_failure_percent_(random_below(3) * 30),
      jobs_per_step_(random_below(2) == 0 ? policy.jobs_per_step
                                          : static_cast<std::size_t>(1 + random_below(4))) {
  start_server();
  store_->tokens.create(Role::admin, "", now_);
  tick();
}

void World::step() {
  auto next = scheduled_actions_.extract(scheduled_actions_.begin());
  now_ = next.key();
  next.mapped()();
  const bool was_served = std::exchange(served_, false);
  if (was_served && store_) {
    checker_.check(store_->database);
  }
}

void World::transmit(const Action& arrive) {
  if (should_inject_fault(network_fault_percent_)) {
    return;
  }
  do {
    after(should_inject_fault(network_fault_percent_) ? random_duration(3 * policy.lease)
                                                      : random_duration(200ms),
          arrive);
  } while (should_inject_fault(network_fault_percent_));
}

void World::request(const Action& serve) {
  transmit([this, serve] { serve_now(serve); });
}

void World::serve_now(const Action& serve) {
  if (!is_up()) {
    return;
  }
  served_ = true;
  try {
    serve();
  } catch (const server::DatabaseError& error) {
    require(std::string_view(error.what()).contains("disk full"), error.what());
  }
}

void World::hold_claim(const server::WorkerId& worker, const Claim& claim,
                       std::function<void(const Orders&)> answer) {
  ++last_claim_;
  const int id = last_claim_;
  const auto open =
      std::make_shared<OpenClaim>(server::claim_response(*farm_, worker, claim), std::move(answer));
  open->source->set_on_wake([this, id] { after(0s, [this, id] { poll_claim(id); }); });
  claims_[id] = open;
  open->source->wake();
}

void World::poll_claim(int id) {
  const auto found = claims_.find(id);
  if (found == claims_.end()) {
    return;
  }
  serve_now([&] {
    const net::BodySource::Chunk chunk = found->second->source->next();
    if (!chunk.last) {
      after(chunk.recheck_after, [this, id] { poll_claim(id); });
      return;
    }
    transmit([answer = found->second->answer, orders = decode_json<Orders>(chunk.bytes)] { answer(orders); });
    claims_.erase(found);
  });
}

void World::crash_server(Duration downtime) {
  if (is_up()) {
    claims_.clear();
    farm_.reset();
    store_.reset();
    after(downtime, [this] { start_server(); });
  }
}

void World::fill_disk(Duration until_freed) {
  // Fail only the updates of the `jobs` table. Most transactions write it last, so this tests that their
  // earlier writes are rolled back.
  serve_now([&] {
    store_->database.run_script(
        "CREATE TEMP TRIGGER IF NOT EXISTS no_room BEFORE UPDATE ON jobs BEGIN SELECT raise(FAIL, 'disk "
        "full'); END");
  });
  after(until_freed,
        [this] { serve_now([&] { store_->database.run_script("DROP TRIGGER IF EXISTS no_room"); }); });
}

void World::start_server() {
  store_ = std::make_unique<server::Store>(folder_);
  store_->database.run_script(setup_sql_);
  server::Policy batched = policy;
  batched.jobs_per_step = jobs_per_step_;
  farm_ = std::make_unique<server::Farm>(
      *store_, batched, [this] { return now_; }, Strings(), [](RunId /*run*/, Time /*now*/) {},
      server::Projects{.items = {{.name = limited_project, .max_gpus = max_project_gpus}}});
  checker_.force_next_check();
  served_ = true;
}

void World::tick() {
  serve_now([&] { farm_->tick(); });
  after(policy.lease / 4, [this] { tick(); });
}

}  // namespace gpumatrix::simulation
