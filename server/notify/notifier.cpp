#include "server/notify/notifier.hpp"

#include "core/log/log.hpp"
#include "server/notify/messages.hpp"

namespace gpumatrix::server {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_life = 72h;
constexpr int most_doublings = 9;
/// GitHub limits a client to 80 requests a minute that create something.
constexpr Duration github_interval = 750ms;

std::string totals_of(const std::vector<JobRecord>& jobs) {
  RunView run;
  for (const JobRecord& job : jobs) {
    run.jobs.emplace_back(job.status).excused = is_excused(job.spec, job.status);
  }
  return run.totals();
}

}  // namespace

Notifier::Notifier(Store& store, const std::vector<Destination>& destinations, std::string server_url)
    : store_(store), server_url_(std::move(server_url)) {
  auto waiting = store_.outbox.counts();
  for (const Destination& destination : destinations) {
    std::ignore = destination.secret();
    couriers_.push_back({.destination = destination});
    waiting.erase(destination.name);
  }
  for (const auto& [name, count] : waiting) {
    log::warning("{} for {} will wait until the config has that destination again",
                 count_of(static_cast<std::size_t>(count), "message"), name);
  }
}

/// An earlier run that ends late, or is superseded, must not overwrite what a later one says.
bool Notifier::is_latest_on_its_commit(const RunSummary& run) {
  return !status_context(run) ||
         std::ranges::none_of(store_.runs.later_on_commit(run), [&](const RunSummary& later) {
           return status_context(later) == status_context(run);
         });
}

void Notifier::note(RunId id, Time now) {
  const auto run = couriers_.empty() ? std::nullopt : store_.runs.find(id);
  if (!run) {
    return;
  }
  const RunEvent event{.event = run->verdict ? "run.finished" : "run.started",
                       .run = *run,
                       .totals = run->verdict ? totals_of(store_.runs.jobs_of(id)) : "",
                       .url = server_url_.empty() ? "" : formatted("{}/#/runs/{}", server_url_, id)};
  const bool posts_status = is_latest_on_its_commit(*run);
  for (const Courier& courier : couriers_) {
    const Destination& destination = courier.destination;
    if (auto message = message_for(destination, event);
        message && (posts_status || destination.kind == Destination::Kind::webhook)) {
      message->destination = destination.name;
      message->created_at = now;
      store_.outbox.add(*message);
    }
  }
}

void Notifier::step(Time now) {
  for (Courier& courier : couriers_) {
    if (courier.sending.valid() && courier.sending.wait_for(0s) == std::future_status::ready) {
      courier.unsettled = courier.sending.get();
    }
    // If the store cannot be written, this throws, and the message must not be sent again meanwhile.
    if (courier.unsettled) {
      settle(courier, *courier.unsettled, now);
      courier.unsettled.reset();
    }
    if (courier.sending.valid() || now < courier.rests_until) {
      continue;
    }
    if (auto message = store_.outbox.next(courier.destination.name, now)) {
      courier.message = *std::move(message);
      courier.sending =
          std::async(std::launch::async, deliver, courier.destination, courier.message, stop_.get_token());
      courier.rests_until =
          now + (courier.destination.kind == Destination::Kind::github ? github_interval : 0ms);
    }
  }
}

void Notifier::settle(Courier& courier, const Delivery& delivery, Time now) {
  using Outcome = Delivery::Outcome;
  const Message& message = courier.message;
  if (delivery.outcome == Outcome::delivered) {
    store_.outbox.remove(message);
    ++courier.tally.delivered;
    return;
  }
  const Duration pause = delivery.outcome == Outcome::limited
                             ? delivery.pause
                             : Duration(1s) * (1 << std::min(message.tries, most_doublings));
  if (delivery.outcome == Outcome::limited || delivery.outcome == Outcome::unreachable) {
    store_.outbox.postpone_all(message.destination, now + pause);
  }
  if (delivery.outcome == Outcome::refused || now - message.created_at > longest_life) {
    store_.outbox.remove(message);
    ++courier.tally.dropped;
    log::error("{} did not take '{}', and it is dropped: {}", message.destination, message.subject,
               delivery.detail);
  } else {
    store_.outbox.postpone(message, now + pause);
    log::warning("{} did not take '{}': {}; trying again in {}", message.destination, message.subject,
                 delivery.detail, format_duration(pause));
  }
}

std::map<std::string, Notifier::Tally> Notifier::tallies() const {
  std::map<std::string, Tally> all;
  for (const Courier& courier : couriers_) {
    all[courier.destination.name] = courier.tally;
  }
  return all;
}

}  // namespace gpumatrix::server
