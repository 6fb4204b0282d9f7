#include "tests/simulation/world.hpp"

#include "core/protocol/json.hpp"
#include "server/api/streams.hpp"

namespace gpumatrix::simulation {

struct World::OpenClaim {
  std::unique_ptr<net::BodySource> source;
  std::function<void(const Orders&)> answer;
};

World::World(std::uint64_t seed, fs::path folder, std::string plant)
    : random_(seed),
      folder_(std::move(folder)),
      plant_(std::move(plant)),
      unreliability_(below(25)),
      breakdowns_(below(3) * 30) {
  start_server();
  store_->tokens.create(server::Role::admin, "", now_);
  tick();
}

void World::step() {
  auto next = agenda_.extract(agenda_.begin());
  now_ = next.key();
  next.mapped()();
  if (std::exchange(served_, false) && store_) {
    checker_.check(store_->database);
  }
}

void World::transmit(const Action& arrive) {
  if (fault(unreliability_)) {
    return;
  }
  do {
    after(fault(unreliability_) ? up_to(3 * policy.lease) : up_to(200ms), arrive);
  } while (fault(unreliability_));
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
  const int id = ++last_claim_;
  const auto open =
      std::make_shared<OpenClaim>(server::claim_answer(*farm_, worker, claim), std::move(answer));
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
    const net::BodySource::Piece piece = found->second->source->next();
    if (!piece.last) {
      after(piece.patience, [this, id] { poll_claim(id); });
      return;
    }
    transmit([answer = found->second->answer, orders = decode_json<Orders>(piece.bytes)] { answer(orders); });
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
  // A job's row is the last that most transactions write, so they fail with the rest of their work done.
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
  store_->database.run_script(plant_);
  farm_ = std::make_unique<server::Farm>(*store_, policy, [this] { return now_; });
  checker_.reopened();
  served_ = true;
}

void World::tick() {
  serve_now([&] { farm_->tick(); });
  after(policy.lease / 4, [this] { tick(); });
}

}  // namespace gpumatrix::simulation
