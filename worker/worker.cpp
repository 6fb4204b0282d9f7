#include "worker/worker.hpp"

#include "core/log/log.hpp"
#include "worker/attempt.hpp"

namespace gpumatrix::worker {
namespace {

constexpr Duration deregister_timeout = std::chrono::seconds(5);
/// The longest wait for the answer to a claim. A server answers within 20 seconds, or within a third of the
/// lease if that is shorter. After a longer silence, the connection has probably been dropped, and the claim
/// must be sent again before the lease expires.
constexpr Duration max_claim_timeout = std::chrono::seconds(30);

}  // namespace

Worker::Worker(const net::Credentials& credentials, const WorkerOptions& options, const Machine& machine)
    : clients_({.server = credentials.server, .token = credentials.token, .worker_key = random_hex(16)}),
      host_(options, machine,
            {.on_health_change = [this] { interrupt_claim(); },
             .set_fetching = [this](AttemptId id, bool fetching) { set_fetching(id, fetching); }}),
      once_(options.once),
      target_("workers/" + random_hex(8)),
      client_(clients_.credentials()) {
  if (const WorkerInfo& info = host_.info(); info.gpus.empty() && !options.sandbox.whole_machine) {
    if (info.slots == 0) {
      log::warning("this worker cannot run any job: it has no GPU and no build slot");
    } else if (info.toolkits.empty() && info.containers.empty()) {
      log::warning("this worker has no GPU and no CUDA toolkit, so it can run only jobs that need neither");
    }
  }
}

void Worker::register_with_server() {
  WorkerInfo info = host_.info();
  info.quarantined = host_.quarantined();
  info.disk_full = check_disk();
  send_within_lease(net::json_call("PUT", target_, info));
  is_registered_ = true;
  has_ever_registered_ = true;
  log::info("joined {} as {}", clients_.credentials().server.url(), info.name);
}

void Worker::run() {
  try {
    while (const auto claim = next_claim()) {
      apply_orders(send_claim(*claim));
    }
  } catch (...) {
    shut_down();
    throw;
  }
  shut_down();
}

void Worker::drain() {
  const std::scoped_lock lock(mutex_);
  draining_ = true;
  claim_stop_.request_stop();
}

void Worker::stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  claim_stop_.request_stop();
}

void Worker::interrupt_claim() {
  const std::scoped_lock lock(mutex_);
  claim_stop_.request_stop();
}

void Worker::set_fetching(AttemptId id, bool fetching) {
  const std::scoped_lock lock(mutex_);
  if (fetching) {
    fetching_.insert(id);
  } else {
    fetching_.erase(id);
  }
  claim_stop_.request_stop();
}

std::optional<Claim> Worker::next_claim() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(attempts_, [](const auto& attempt) { return attempt.second.done; });
  if (stopping_ || (draining_ && attempts_.empty())) {
    return std::nullopt;
  }
  const int capacity = once_ ? 1 : host_.info().slots + static_cast<int>(host_.info().gpus.size());
  Claim claim{.accept = draining_ ? 0 : capacity,
              .draining = draining_,
              .quarantined = host_.quarantined(),
              .fetching = {fetching_.begin(), fetching_.end()},
              .disk_full = check_disk()};
  for (auto& [id, attempt] : attempts_) {
    claim.running.push_back(id);
    if (attempt.thread.get_stop_token().stop_requested()) {
      claim.stopping.push_back(id);
    }
  }
  claim_stop_ = {};
  client_.set_stop_token(claim_stop_.get_token());
  return claim;
}

bool Worker::check_disk() {
  const bool is_full = !host_.folder().has_free_space();
  if (is_full && !is_disk_full_) {
    log::warning("the disk of {} is full, so this worker claims no jobs until space is freed",
                 host_.folder().path().string());
  } else if (!is_full && is_disk_full_) {
    log::info("the disk of {} has free space again", host_.folder().path().string());
  }
  is_disk_full_ = is_full;
  return is_full;
}

std::string Worker::send_within_lease(net::Call call) {
  call.timeout = lease_ ? std::min(*lease_ / 2, max_claim_timeout) : max_claim_timeout;
  return client_.send(std::move(call));
}

Orders Worker::send_claim(const Claim& claim) {
  Orders orders;
  bool has_warned = false;
  try {
    client_.with_retries(
        [&] {
          if (!is_registered_) {
            register_with_server();
          }
          orders = decode_json<Orders>(send_within_lease(net::json_call("POST", target_ + "/claim", claim)));
          lease_ = orders.lease;
        },
        [&](const std::exception& error) {
          // An untrusted certificate at startup is a configuration mistake, so give up. Once the worker has
          // registered, jobs may be running, so keep retrying until the server gets a new certificate.
          if (!has_ever_registered_ && dynamic_cast<const net::UntrustedServer*>(&error) != nullptr) {
            throw;
          }
          if (!has_warned) {
            has_warned = true;
            log::warning("{}; will keep trying", error.what());
          }
        });
  } catch (const net::Interrupted&) {
    return {};
  } catch (const net::ApiError& error) {
    // A 404 means that the server has restarted or has dropped this worker. The next claim registers again.
    if (error.status() != 404 || !is_registered_) {
      throw;
    }
    is_registered_ = false;
  }
  return orders;
}

void Worker::apply_orders(const Orders& orders) {
  const std::scoped_lock lock(mutex_);
  for (const AttemptId id : orders.stop) {
    if (const auto found = attempts_.find(id); found != attempts_.end()) {
      found->second.thread.request_stop();
    }
  }
  for (const Assignment& assignment : orders.start) {
    const auto [position, is_new] = attempts_.try_emplace(assignment.attempt);
    if (!is_new) {
      continue;
    }
    draining_ = draining_ || once_;
    position->second.thread =
        std::jthread([this, assignment, &done = position->second.done](const std::stop_token& stop) {
          const bool was_disk_full =
              run_attempt(host_.context(), clients_, assignment, host_.folder().path(), stop);
          const std::scoped_lock thread_lock(mutex_);
          done = true;
          // Send a new claim now in two cases. A draining worker may be able to exit. And if the disk was
          // full, removing this job's folder may have freed space, which only a new claim reports.
          if (draining_ || was_disk_full) {
            claim_stop_.request_stop();
          }
        });
  }
}

void Worker::shut_down() {
  for (auto& [id, attempt] : attempts_) {
    attempt.thread.request_stop();
  }
  attempts_.clear();
  if (!is_registered_) {
    return;
  }
  try {
    client_.set_stop_token({});
    client_.send({.method = "DELETE", .target = target_, .timeout = deregister_timeout});
  } catch (const std::runtime_error& error) {
    log::warning("could not deregister, so the server will notice only when the lease expires: {}",
                 error.what());
  }
}

}  // namespace gpumatrix::worker
