#include "tests/simulation/machine.hpp"

namespace gpumatrix::simulation {
namespace {

constexpr Duration answer_patience = policy.lease / 2;
constexpr Duration longest_job = 40s;

}  // namespace

Action Machine::if_alive(Action action) {
  return [self = shared_from_this(), action = std::move(action)] {
    if (self->alive_) {
      action();
    }
  };
}

void Machine::claim() {
  if (draining_ && tasks_.empty()) {
    kill();
    world_.request([&world = world_, id = id_] { world.farm().leave(id, "it left"); });
    return;
  }
  // An answer comes over the connection of its request, so only the latest request's can be read.
  const auto if_latest = [self = shared_from_this(), number = ++claims_](const Action& action) {
    return self->if_alive([self, number, action] {
      if (number == self->claims_) {
        action();
        self->claim();
      }
    });
  };
  world_.after(answer_patience, if_latest([] {}));
  if (!joined_) {
    world_.request([this, if_latest, info = info_] {
      world_.farm().join(id_, info);
      world_.transmit(if_latest([this] { joined_ = true; }));
    });
    return;
  }
  Claim claim{.accept = draining_ ? 0 : 10, .draining = draining_, .quarantined = info_.quarantined};
  for (const auto& [attempt, task] : tasks_) {
    claim.running.push_back(attempt);
  }
  world_.request([this, if_latest, claim] {
    try {
      world_.hold_claim(id_, claim,
                        [this, if_latest](const Orders& orders) { if_latest([&] { obey(orders); })(); });
    } catch (const server::Refusal&) {
      world_.transmit(if_latest([this] { joined_ = false; }));
    }
  });
}

void Machine::drain() {
  if (alive_) {
    draining_ = true;
    claim();
  }
}

void Machine::obey(const Orders& orders) {
  for (const AttemptId attempt : orders.stop) {
    tasks_.erase(attempt);
  }
  for (const Assignment& assignment : orders.start) {
    const AttemptId attempt = assignment.attempt;
    if (tasks_
            .try_emplace(attempt,
                         Task{.gpus = assignment.gpus, .is_build = assignment.spec.kind == JobKind::build})
            .second) {
      world_.checker().executed(attempt);
      send_log(attempt, 0, log_of(attempt).size() / 2);
      world_.after(world_.up_to(longest_job), if_alive([this, attempt] { finish(attempt); }));
    }
  }
}

void Machine::finish(AttemptId attempt) {
  if (!tasks_.contains(attempt)) {
    return;
  }
  Task& task = tasks_.at(attempt);
  AttemptResult result{Status{.state = JobState::passed}, AttemptFacts{.exit_code = 0}};
  if (world_.fault(world_.breakdowns())) {
    static_cast<Status&>(result) = {.reason = task.is_build ? reason::worker_error : reason::gpu_sick};
    if (!task.is_build) {
      const Quarantine sick{.uuid = task.gpus.front().uuid, .reason = "it hangs"};
      result.quarantined = {sick};
      add_unique(info_.quarantined, sick);
      world_.after(world_.up_to(2min), if_alive([this, sick] {
                     std::erase(info_.quarantined, sick);
                     claim();
                   }));
      claim();
    }
  } else if (world_.below(100) < 12) {
    const bool by_audit = task.is_build && world_.below(2) == 0;
    static_cast<Status&>(result) = {.state = JobState::failed,
                                    .reason = by_audit ? reason::audit : reason::exit_code};
  }
  world_.checker().finished(attempt, result.state);
  task.result = result;
  report(attempt, true);
}

void Machine::report(AttemptId attempt, bool is_retry) {
  const auto task = tasks_.find(attempt);
  if (task == tasks_.end() || !task->second.result) {
    return;
  }
  if (task->second.log_sent < log_of(attempt).size()) {
    send_log(attempt, task->second.log_sent, log_of(attempt).size());
  } else {
    send_result(attempt, *task->second.result);
  }
  if (is_retry) {
    world_.after(answer_patience, if_alive([this, attempt] { report(attempt, true); }));
  }
}

void Machine::send_log(AttemptId attempt, std::size_t from, std::size_t to) {
  world_.request([self = shared_from_this(), this, attempt, from, to] {
    try {
      world_.farm().append_log(world_.store().attempts.find(attempt).value(), static_cast<std::int64_t>(from),
                               log_of(attempt).substr(from, to - from));
    } catch (const server::Refusal& refusal) {
      require(refusal.kind() == server::Refusal::Kind::conflict, refusal.what());
      world_.transmit(if_alive([this, attempt] { forget(attempt); }));
      return;
    }
    world_.transmit(if_alive([this, attempt, to] {
      if (tasks_.contains(attempt) && tasks_.at(attempt).log_sent < to) {
        tasks_.at(attempt).log_sent = to;
        report(attempt, false);
      }
    }));
  });
}

void Machine::send_result(AttemptId attempt, const AttemptResult& result) {
  world_.request([self = shared_from_this(), this, attempt, result] {
    try {
      world_.farm().finish(world_.store().attempts.find(attempt).value(), result);
      world_.checker().acknowledged(attempt);
    } catch (const server::Refusal& refusal) {
      require(refusal.kind() == server::Refusal::Kind::conflict, refusal.what());
    }
    world_.transmit(if_alive([this, attempt] { forget(attempt); }));
  });
}

void Machine::forget(AttemptId attempt) {
  if (tasks_.erase(attempt) > 0 && draining_) {
    claim();
  }
}

}  // namespace gpumatrix::simulation
