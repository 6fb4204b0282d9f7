#include "tests/simulation/machine.hpp"

namespace gpumatrix::simulation {
namespace {

constexpr Duration response_timeout = policy.lease / 2;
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
    world_.request([&world = world_, id = id_] { world.farm().unregister_worker(id, "it left"); });
    return;
  }
  // A worker closes its old connection when it sends a new request, so ignore responses to earlier requests.
  ++claims_;
  const auto if_latest = [self = shared_from_this(), number = claims_](const Action& action) {
    return self->if_alive([self, number, action] {
      if (number == self->claims_) {
        action();
        self->claim();
      }
    });
  };
  world_.after(response_timeout, if_latest([] {}));
  if (!is_registered_) {
    world_.request([this, if_latest, info = info_] {
      world_.farm().register_worker(id_, info);
      world_.transmit(if_latest([this] { is_registered_ = true; }));
    });
    return;
  }
  Claim claim{.accept = draining_ ? 0 : 10, .draining = draining_, .quarantined = info_.quarantined};
  for (const auto& [attempt, task] : tasks_) {
    claim.running.push_back(attempt);
  }
  world_.request([this, if_latest, claim] {
    try {
      world_.hold_claim(id_, claim, [this, if_latest](const Orders& orders) {
        if_latest([&] { apply_orders(orders); })();
      });
    } catch (const server::RequestError&) {
      world_.transmit(if_latest([this] { is_registered_ = false; }));
    }
  });
}

void Machine::drain() {
  if (alive_) {
    draining_ = true;
    claim();
  }
}

void Machine::apply_orders(const Orders& orders) {
  for (const AttemptId attempt : orders.stop) {
    tasks_.erase(attempt);
  }
  for (const Assignment& assignment : orders.start) {
    const AttemptId attempt = assignment.attempt;
    const Task task{.gpus = assignment.gpus,
                    .is_build = assignment.spec.kind == JobKind::build,
                    .test = assignment.spec.cell,
                    .is_sharing = assignment.share > 1};
    const bool is_new = tasks_.try_emplace(attempt, task).second;
    if (is_new) {
      world_.checker().record_execution(attempt);
      send_log(attempt, 0, log_of(attempt).size() / 2);
      world_.after(world_.random_duration(longest_job), if_alive([this, attempt] { finish(attempt); }));
    }
  }
}

void Machine::finish(AttemptId attempt) {
  if (!tasks_.contains(attempt)) {
    return;
  }
  Task& task = tasks_.at(attempt);
  AttemptResult result{Status{.state = JobState::passed}, AttemptFacts{.exit_code = 0}};
  Status& status = result;
  if (world_.should_inject_fault(world_.machine_failure_percent())) {
    status = {.reason = task.gpus.empty() ? reason::worker_error : reason::gpu_sick};
    if (!task.gpus.empty()) {
      const Quarantine quarantine{.uuid = task.gpus.front().uuid, .reason = "it hangs"};
      result.quarantined = {quarantine};
      add_unique(info_.quarantined, quarantine);
      world_.after(world_.random_duration(2min), if_alive([this, quarantine] {
                     std::erase(info_.quarantined, quarantine);
                     claim();
                   }));
      claim();
    }
  } else if (task.is_sharing && world_.random_below(100) < 10) {
    status = {.state = JobState::not_run, .reason = reason::shared_gpu};
  } else if (world_.random_below(100) < 12) {
    const bool by_audit = task.is_build && world_.random_below(2) == 0;
    status = {.state = JobState::failed, .reason = by_audit ? reason::audit : reason::exit_code};
  }
  if (task.test.is_shard()) {
    report_cases(attempt, task.test, result);
  }
  world_.checker().record_outcome(attempt, result.state);
  task.result = result;
  report(attempt, true);
}

void Machine::report_cases(AttemptId attempt, const CellSpec& test, AttemptResult& result) {
  ShardFacts shard;
  for (int number = 0; number < 2 * test.shards; ++number) {
    const CaseChecksum test_case = CaseChecksum::of(std::to_string(number));
    shard.listed += test_case;
    if (number % test.shards != test.shard) {
      continue;
    }
    if (number == test.shard && world_.random_below(100) < 3) {
      world_.checker().record_dropped_case(attempt);
    } else {
      shard.reported += test_case;
    }
  }
  result.tests = TestCounts{.passed = 1};
  result.shard = shard;
}

void Machine::report(AttemptId attempt, bool keep_retrying) {
  const auto task = tasks_.find(attempt);
  if (task == tasks_.end() || !task->second.result) {
    return;
  }
  if (task->second.log_sent < log_of(attempt).size()) {
    send_log(attempt, task->second.log_sent, log_of(attempt).size());
  } else {
    send_result(attempt, *task->second.result);
  }
  if (keep_retrying) {
    world_.after(response_timeout, if_alive([this, attempt] { report(attempt, true); }));
  }
}

void Machine::send_log(AttemptId attempt, std::size_t from, std::size_t to) {
  world_.request([self = shared_from_this(), this, attempt, from, to] {
    try {
      world_.farm().append_log(world_.store().attempts.find(attempt).value(), static_cast<std::int64_t>(from),
                               log_of(attempt).substr(from, to - from));
    } catch (const server::RequestError& error) {
      require(error.kind() == server::RequestError::Kind::conflict, error.what());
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
      world_.checker().record_acknowledgment(attempt);
    } catch (const server::RequestError& error) {
      require(error.kind() == server::RequestError::Kind::conflict, error.what());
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
