#include "cli/support/follow.hpp"

#include "cli/support/progress.hpp"
#include "cli/support/report.hpp"
#include "core/protocol/junit.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

constexpr Duration longest_absence = std::chrono::minutes(10);
constexpr int log_tail_bytes = 8192;

/// A server that has been restored from a backup gives later ids out again.
RunView decode_same_run(std::string_view json, const RunSummary& followed) {
  auto run = decode_json<RunView>(json);
  if (run.created_at != followed.created_at) {
    throw std::runtime_error(formatted("the server has lost run {}, and another has its id now", run.id));
  }
  return run;
}

void watch_events(net::ApiClient& client, const RunSummary& followed, Progress& progress) {
  ServerAbsence absence([&](const std::string& line) { progress.note(line); });
  const auto watch = [&] {
    std::string pending;
    bool ended = false;
    const auto on_data = [&](std::string_view bytes) {
      absence.end();
      std::size_t end = pending.size();
      pending += bytes;
      for (; (end = pending.find('\n', end)) != std::string::npos;
           pending.erase(0, std::exchange(end, 0) + 1)) {
        if (std::string_view line = std::string_view(pending).substr(0, end); consume_prefix(line, "data:")) {
          const auto run = decode_same_run(line, followed);
          progress.update(run);
          ended = run.verdict.has_value();
        }
      }
    };
    client.send({.target = formatted("runs/{}/events", followed.id), .on_data = on_data});
    if (!ended) {
      throw net::ConnectionError("the server broke off the run's events");
    }
  };
  client.persist(watch, std::ref(absence));
}

/// A call that is safe to repeat, made through short absences of the server.
std::string send_patiently(net::ApiClient& client, const net::Call& call,
                           const std::function<void(const std::string&)>& say) {
  std::string body;
  client.persist([&] { body = client.send(call); }, ServerAbsence(say));
  return body;
}

ExitCode exit_code_for(std::optional<Verdict> verdict) {
  if (verdict == Verdict::passed) {
    return ExitCode::passed;
  }
  return verdict == Verdict::failed ? ExitCode::failed : ExitCode::incomplete;
}

}  // namespace

void ResultFlags::declare(Command& command) {
  command.flag("--json", json, "Print the run as JSON");
  command.option("--junit", "FILE", &junit, "Write the run as JUnit XML too, one case a job");
}

void ResultFlags::prepare(bool will_have_result) const {
  if (!junit.empty() && !will_have_result) {
    throw InputError("--junit needs --wait");
  }
  try {
    if (!junit.empty()) {
      fs::create_directories(fs::absolute(junit).parent_path());
      write_file(junit, "");
    }
  } catch (const std::system_error& error) {
    throw InputError(error.what(), "give --junit a file that can be written");
  }
}

RunView follow_run(net::ApiClient& client, const RunSummary& run, const Interrupts& interrupts,
                   OnInterrupt on_interrupt) {
  const RunId id = run.id;
  Progress progress;
  const auto say = [&](const std::string& line) { progress.note(line); };
  try {
    client.set_stop_token(interrupts.first());
    // Someone may retry the run between its last event and our reading it.
    for (;;) {
      watch_events(client, run, progress);
      if (RunView latest =
              decode_same_run(send_patiently(client, {.target = formatted("runs/{}", id)}, say), run);
          latest.verdict) {
        client.set_stop_token(interrupts.second());
        return latest;
      }
    }
  } catch (const net::Interrupted&) {
    if (on_interrupt == OnInterrupt::stop_watching) {
      throw;
    }
  }
  progress.note(formatted("cancelling run {}", id));
  client.set_stop_token(interrupts.second());
  return decode_json<RunView>(
      send_patiently(client, {.method = "POST", .target = formatted("runs/{}/cancel", id)}, say));
}

ExitCode print_run(net::ApiClient& client, const RunView& run, const ResultFlags& flags) {
  if (!flags.junit.empty()) {
    write_file(flags.junit, junit_report(run));
  }
  const auto log_tail = [&](JobId job) {
    return send_patiently(client, {.target = formatted("jobs/{}/log?tail={}", job, log_tail_bytes)},
                          [](const std::string& line) { print_note(line + "\n"); });
  };
  print_result(flags.json ? encode_json(run, JsonLayout::indented) + "\n" : render_report(run, log_tail));
  return exit_code_for(run.verdict);
}

ExitCode after_start(net::ApiClient& client, const RunView& run, const Interrupts& interrupts, bool wait,
                     const ResultFlags& flags) {
  const auto open =
      std::ranges::count(run.jobs, false, [](const JobView& job) { return has_ended(job.state); });
  print_note(formatted("run {} has {} to do\n", run.id, count_of(static_cast<std::size_t>(open), "job")));
  if (wait) {
    return print_run(client, follow_run(client, run, interrupts, OnInterrupt::cancel_run), flags);
  }
  print_result((flags.json ? encode_json(run, JsonLayout::indented) : std::to_string(run.id)) + "\n");
  return ExitCode::passed;
}

void ServerAbsence::operator()(const std::exception& error) {
  if (!since_) {
    since_ = system_time();
    say_(formatted("{}; will keep trying for {}", error.what(), format_duration(longest_absence)));
  } else if (system_time() - *since_ > longest_absence) {
    throw net::ConnectionError(error.what());
  }
}

}  // namespace gpumatrix::cli
