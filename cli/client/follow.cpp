#include "cli/client/follow.hpp"

#include "cli/client/absence.hpp"
#include "cli/render/progress.hpp"
#include "cli/support/terminal.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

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

}  // namespace

void FollowFlags::declare(Command& command, const std::string& wait_help) {
  command.flag("--wait", wait, wait_help);
  output.declare(command);
  server.declare(command);
}

void FollowFlags::prepare_reports() const {
  if (output.names_a_file() && !wait) {
    throw InputError(
        formatted("{} needs --wait", output.junit.empty() ? "--summary or --annotations" : "--junit"));
  }
  output.empty_reports();
}

Output FollowFlags::make_output(const fs::path& matrix) const {
  return {output, matrix, server.credentials().server.url()};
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

ExitCode after_start(net::ApiClient& client, const RunView& run, const Interrupts& interrupts, bool wait,
                     Output& output) {
  const auto open =
      std::ranges::count(run.jobs, false, [](const JobView& job) { return has_ended(job.state); });
  print_note(formatted("run {} has {} to do\n", run.id, count_of(static_cast<std::size_t>(open), "job")));
  if (wait) {
    return output.print(client, follow_run(client, run, interrupts, OnInterrupt::cancel_run));
  }
  output.print_id(run);
  return ExitCode::passed;
}

}  // namespace gpumatrix::cli
