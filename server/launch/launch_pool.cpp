#include "server/launch/launch_pool.hpp"

#include <ranges>

#include "core/log/log.hpp"
#include "core/text/encoding.hpp"
#include "server/farm/refusal.hpp"

namespace gpumatrix::server {
namespace {

using namespace std::chrono_literals;
using Phase = Sighting::Phase;

constexpr Duration first_backoff = 5s;
constexpr int most_doublings = 7;
/// A launch that is ending holds a place below `max`, so the engine is asked sooner.
constexpr Duration ending_poll_interval = 2s;
/// With no launch, the engine is asked only to find strays.
constexpr Duration idle_poll_interval = 10min;
/// A worker that has joined claims at once, and gets a job at once if it can do one.
constexpr Duration idle_limit = 1min;
constexpr Duration exit_patience = 1min;
constexpr std::size_t max_reason_bytes = 600;
constexpr std::size_t max_misfits = 256;

std::string one_line(std::string_view text) {
  return printable(join(split(text, "\r\n\t"), " ").substr(0, max_reason_bytes));
}

}  // namespace

void LaunchPool::Backoff::fail(std::string why, Time now) {
  until = now + first_backoff * (1 << std::min(failures++, most_doublings));
  reason = std::move(why);
}

LaunchPool::LaunchPool(const LaunchConfig& config, std::string prefix, std::unique_ptr<Launcher> launcher,
                       Farm& farm, Store& store)
    : config_(config),
      prefix_(std::move(prefix)),
      launcher_(std::move(launcher)),
      farm_(farm),
      store_(store) {
  for (const LaunchRecord& record : store_.launches.all()) {
    if (record.pool != config_.name) {
      continue;
    }
    Launch& launch = launches_.emplace_back(Launch{record});
    const Worker* worker = farm_.scheduler().roster().find(launch.worker);
    launch.has_worked = worker != nullptr && !worker->attempts.empty();
    // Its start may have been cut off half-way.
    if (launch.state == LaunchState::recorded) {
      end(launch, "the server has restarted");
    }
  }
}

Supply LaunchPool::supply() const {
  const int spare = static_cast<int>(std::ranges::count_if(launches_, &Launch::is_spare));
  int room = has_listed_ && trouble_.empty() ? config_.max - static_cast<int>(launches_.size()) : 0;
  // After a failure, one at a time, until one works.
  if (backoff_.failures > 0) {
    room = std::min(room, farm_.now() < backoff_.until ? 0 : 1 - spare);
  }
  return {.spare = spare, .room = std::max(room, 0)};
}

bool LaunchPool::would_try(const Needs& needs) const {
  const auto misfit = std::ranges::find(misfits_, needs, &std::pair<Needs, Backoff>::first);
  return misfit == misfits_.end() || farm_.now() >= misfit->second.until;
}

void LaunchPool::adjust(int change, const std::string& server_url) {
  withdraw(-change);
  for (int added = 0; added < change; ++added) {
    add_launch(server_url);
  }
  const auto has_news = [&](const Launch& launch) {
    return launch.order || launch.is_due_to_cancel(farm_.now());
  };
  Duration interval =
      launches_.empty() && has_listed_ && trouble_.empty() ? idle_poll_interval : config_.poll_interval;
  if (trouble_.empty() && std::ranges::any_of(launches_, has_news)) {
    interval = 0s;
  } else if (trouble_.empty() && std::ranges::count(launches_, LaunchState::ending, &Launch::state) > 0) {
    interval = std::min(interval, ending_poll_interval);
  }
  if (!round_.valid() && farm_.now() >= last_round_ + interval) {
    begin_round();
  }
}

void LaunchPool::add_launch(const std::string& server_url) {
  Launch launch{{.name = prefix_ + random_hex(4), .pool = config_.name}};
  LaunchOrder order{.name = launch.name,
                    .arguments = {"--once", "--name", launch.name, "--server", server_url, "--slots",
                                  config_.builds ? "1" : "0"}};
  if (config_.gpus.empty()) {
    order.arguments.emplace_back("--no-gpu");
  }
  order.arguments.insert(order.arguments.end(), config_.worker_arguments.begin(),
                         config_.worker_arguments.end());
  Transaction transaction(store_.database);
  order.token = store_.tokens.create(Role::worker, launch.name, farm_.now());
  launch.token = store_.tokens.authenticate(order.token).value_or(Token()).id;
  store_.launches.save(launch);
  transaction.commit();
  launch.order = std::move(order);
  log::info("launching {} on {}", launch.name, config_.engine_name());
  launches_.push_back(std::move(launch));
}

void LaunchPool::withdraw(int count) {
  // The newest are the furthest from running.
  for (Launch& launch : std::views::reverse(launches_)) {
    if (count > 0 && launch.is_spare()) {
      --count;
      end(launch, "no job that it can do waits");
    }
  }
}

void LaunchPool::end(Launch& launch, const std::string& why) {
  if (launch.state == LaunchState::ending) {
    return;
  }
  log::info("{} is over: {}", launch.name, why);
  farm_.leave(launch.worker, why);
  LaunchRecord record = launch;
  record.state = LaunchState::ending;
  Transaction transaction(store_.database);
  store_.tokens.remove(launch.token);
  store_.launches.save(record);
  transaction.commit();
  launch.state = LaunchState::ending;
  launch.order.reset();
  farm_.worker_watchers().notify(launch.worker);
}

void LaunchPool::begin_round() {
  Round round;
  for (Launch& launch : launches_) {
    if (auto order = std::exchange(launch.order, std::nullopt)) {
      round.starts.push_back(*std::move(order));
    } else if (launch.is_due_to_cancel(farm_.now())) {
      round.cancels.push_back(launch.name);
    }
  }
  round_ =
      std::async(std::launch::async, do_round, std::ref(*launcher_), std::move(round), stop_.get_token());
}

LaunchPool::Round LaunchPool::do_round(Launcher& launcher, Round round, const std::stop_token& stop) {
  const auto attempt = [](std::string& error, const std::function<void()>& action) {
    try {
      action();
    } catch (const std::exception& failure) {
      error = one_line(failure.what());
    }
  };
  attempt(round.trouble, [&] {
    for (; round.cancelled < round.cancels.size(); ++round.cancelled) {
      launcher.cancel(round.cancels[round.cancelled], stop);
    }
  });
  attempt(round.refusal, [&] {
    for (; round.started < round.starts.size(); ++round.started) {
      launcher.start(round.starts[round.started], stop);
    }
  });
  attempt(round.trouble, [&] { round.sightings = launcher.list(stop); });
  return round;
}

void LaunchPool::end_round(const Round& round) {
  last_round_ = farm_.now();
  if (std::exchange(trouble_, round.trouble) != round.trouble && !trouble_.empty()) {
    log::warning("pool {} cannot use {}: {}", config_.name, config_.engine_name(), trouble_);
  }
  Strings failures;
  for (Launch& launch : launches_) {
    launch.is_cancelled =
        launch.is_cancelled || contains(std::span(round.cancels).first(round.cancelled), launch.name);
    const auto order = std::ranges::find(round.starts, launch.name, &LaunchOrder::name);
    if (order == round.starts.end() || launch.state != LaunchState::recorded) {
      continue;
    }
    if (std::cmp_less(order - round.starts.begin(), round.started)) {
      launch.state = LaunchState::started;
      store_.launches.save(launch);
    } else {
      // The engine may have it all the same, if it was only the answer that was lost.
      failures.push_back(formatted("{} refused it: {}", config_.engine_name(), round.refusal));
      end(launch, failures.back());
    }
  }
  if (round.sightings) {
    has_listed_ = true;
    take_sightings(*round.sightings, failures);
  }
  if (!failures.empty()) {
    backoff_.fail(failures.front(), farm_.now());
  }
}

void LaunchPool::take_sightings(const std::vector<Sighting>& sightings, Strings& failures) {
  for (Launch& launch : launches_) {
    const auto found = std::ranges::find(sightings, launch.name, &Sighting::name);
    launch.seen = found == sightings.end() ? std::nullopt : std::optional(*found);
    const Phase phase = launch.seen ? launch.seen->phase : Phase::ended;
    launch.cancel_at = phase == Phase::ended ? Time() : launch.cancel_at;
    if (phase == Phase::running) {
      launch.running_since = launch.running_since.value_or(farm_.now());
    } else if (phase == Phase::ended && launch.state == LaunchState::started) {
      const std::string why =
          formatted("{} says: {}", config_.engine_name(),
                    launch.seen ? one_line(launch.seen->reason) : "it has no such job any more");
      if (!launch.has_worked) {
        failures.push_back("it ended before it had a job; " + why);
      }
      end(launch, why);
    }
  }
  std::erase_if(launches_, [&](const Launch& launch) {
    const bool is_gone = launch.is_cancelled && (!launch.seen || launch.seen->phase == Phase::ended);
    if (is_gone) {
      store_.launches.remove(launch.name);
    }
    return is_gone;
  });
  // A restored backup does not know those that came after it.
  for (const Sighting& sighting : sightings) {
    if (sighting.phase != Phase::ended && std::ranges::count(launches_, sighting.name, &Launch::name) == 0) {
      log::warning("cancelling {}, which this server has no record of", sighting.name);
      launches_.push_back({{.name = sighting.name, .pool = config_.name, .state = LaunchState::ending}});
    }
  }
}

void LaunchPool::watch_over(Launch& launch, Strings& failures) {
  const Time now = farm_.now();
  const bool is_here = farm_.scheduler().roster().find(launch.worker) != nullptr;
  std::string failure;
  if (launch.has_worked && !is_here && launch.state != LaunchState::ending) {
    launch.cancel_at = now + exit_patience;
    end(launch, "its worker has left");
  } else if (launch.is_spare() && launch.joined_at && now > *launch.joined_at + idle_limit) {
    failure = "its worker joined, and took no job";
  } else if (launch.is_spare() && !launch.joined_at && launch.running_since &&
             now > *launch.running_since + config_.join_timeout) {
    failure = formatted("its worker did not join within {}; see that it can reach the server",
                        format_duration(config_.join_timeout));
  }
  if (!failure.empty()) {
    end(launch, failure);
    failures.push_back(failure);
  }
}

void LaunchPool::observe() {
  if (round_.valid() && round_.wait_for(0s) == std::future_status::ready) {
    Round round = round_.get();
    try {
      end_round(round);
    } catch (const DatabaseError&) {
      // What the engine has done must not be forgotten.
      std::promise<Round> again;
      again.set_value(std::move(round));
      round_ = again.get_future();
      throw;
    }
  }
  Strings failures;
  for (Launch& launch : launches_) {
    watch_over(launch, failures);
  }
  if (!failures.empty()) {
    backoff_.fail(failures.front(), farm_.now());
  }
}

void LaunchPool::await_round() const {
  if (round_.valid()) {
    round_.wait();
  }
}

bool LaunchPool::has_token(TokenId token) const {
  return std::ranges::count(launches_, token, &Launch::token) > 0;
}

WorkerInfo LaunchPool::admit(TokenId token, const WorkerId& worker, const WorkerInfo& info,
                             const std::vector<Needs>& waiting) {
  Launch& launch = *std::ranges::find(launches_, token, &Launch::token);
  if (launch.state == LaunchState::ending || (!launch.worker.empty() && launch.worker != worker)) {
    throw Refusal(Refusal::Kind::forbidden,
                  formatted("this token was for one worker of the pool {}, and is used up", config_.name));
  }
  launch.worker = worker;
  launch.state = LaunchState::started;
  launch.joined_at = launch.joined_at.value_or(farm_.now());
  store_.launches.save(launch);
  WorkerInfo confined = confined_to(config_, info);
  confined.name = launch.name;
  for (const Needs& needs : waiting) {
    auto misfit = std::ranges::find(misfits_, needs, &std::pair<Needs, Backoff>::first);
    const Lack lack = find_lack(needs, confined);
    if (lack == Lack::nothing && misfit != misfits_.end()) {
      misfits_.erase(misfit);
    } else if (lack != Lack::nothing && would_try(needs)) {
      const std::string has = join(info.gpus, ", ", [](const Gpu& gpu) {
        return formatted("{} ({})", gpu.model, gpu.capability.sm_name());
      });
      misfit = misfit == misfits_.end() ? misfits_.insert(misfit, {needs, {}}) : misfit;
      misfit->second.fail(one_line(describe_lack(needs, lack) +
                                   (lack == Lack::gpu ? "; it had " + (has.empty() ? "none" : has) : "")),
                          farm_.now());
    }
  }
  if (misfits_.size() > max_misfits) {
    misfits_.erase(misfits_.begin());
  }
  return confined;
}

void LaunchPool::note_attempt(const WorkerId& worker) {
  if (const auto launch = std::ranges::find(launches_, worker, &Launch::worker); launch != launches_.end()) {
    launch->has_worked = true;
    backoff_ = {};
  }
}

std::string LaunchPool::note() const {
  if (!trouble_.empty()) {
    return formatted("{} cannot be used: {}", config_.engine_name(), trouble_);
  }
  for (const Launch& launch : launches_) {
    if (launch.is_spare() && launch.seen && launch.seen->phase == Phase::waiting && backoff_.failures == 0) {
      return formatted("{} says: {}", config_.engine_name(), one_line(launch.seen->reason));
    }
  }
  return backoff_.failures > 0 ? "it backs off, since a launch has failed: " + backoff_.reason : "";
}

std::string LaunchPool::explain(const Needs& needs) const {
  std::string why = note();
  if (const auto misfit = std::ranges::find(misfits_, needs, &std::pair<Needs, Backoff>::first);
      misfit != misfits_.end()) {
    why = "it backs off, since its last worker could not do this job: " + misfit->second.reason;
  } else if (why.empty()) {
    const bool is_full =
        std::ranges::none_of(launches_, &Launch::is_spare) && std::ssize(launches_) >= config_.max;
    why = is_full ? formatted("it is at its 'max' of {}", config_.max)
                  : "a worker is starting on " + config_.engine_name();
  }
  return formatted("pool {}: {}", config_.name, why);
}

LauncherView LaunchPool::view() const {
  LauncherView view{
      .pool = config_.name, .engine = config_.engine_name(), .max = config_.max, .note = note()};
  for (const Launch& launch : launches_) {
    ++(launch.is_spare() ? view.starting : view.running);
  }
  for (const auto& [needs, backoff] : misfits_) {
    view.note = view.note.empty() && farm_.now() < backoff.until
                    ? "its last worker could not do a waiting job: " + backoff.reason
                    : view.note;
  }
  return view;
}

}  // namespace gpumatrix::server
