#include "cli/client/absence.hpp"
#include "cli/client/follow.hpp"
#include "cli/commands.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/render/report.hpp"
#include "cli/support/terminal.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

constexpr Duration queue_poll_interval{250};
/// A followed log has no heartbeat, since any byte in it would be taken for the job's.
constexpr Duration silent_log_patience = std::chrono::minutes(5);

struct Options {
  ServerFlags server;
  std::optional<std::int64_t> job;
  std::optional<std::int64_t> attempt;
  bool follow = false;
};

/// Prints each attempt's log in turn until the job has ended. It can be run again after a lost connection,
/// and goes on from the byte that it had reached.
class Follower {
public:
  Follower(net::ApiClient& client, JobId job) : client_(client), job_(job) {}

  void run(ServerAbsence& absence) {
    for (;;) {
      const auto job = client_.get<JobHistory>(formatted("jobs/{}", job_));
      absence.end();
      const bool has_news =
          !job.attempts.empty() && job.state != JobState::queued && job.attempts.back().id != attempt_;
      if (attempt_is_open_ || has_news) {
        print_attempt(attempt_is_open_ ? attempt_ : job.attempts.back().id);
      } else if (has_ended(job.state)) {
        say(job);
        return;
      } else {
        say(job);
        std::this_thread::sleep_for(queue_poll_interval);
      }
    }
  }

private:
  void print_attempt(AttemptId attempt) {
    offset_ = attempt == attempt_ ? offset_ : 0;
    attempt_ = attempt;
    attempt_is_open_ = true;
    client_.send({.target = formatted("jobs/{}/log?follow=1&attempt={}&offset={}", job_, attempt_, offset_),
                  .on_data =
                      [this](std::string_view bytes) {
                        print_result(bytes);
                        offset_ += std::ssize(bytes);
                      },
                  .patience = silent_log_patience});
    attempt_is_open_ = false;
  }

  void say(const JobView& job) {
    const std::string line = formatted("job {}: {}{}{}\n", job.id, state_words(job.state),
                                       job.detail.empty() ? "" : ", ", job.detail);
    if (std::exchange(last_said_, line) != line) {
      print_note(printable(line));
    }
  }

  net::ApiClient& client_;
  JobId job_;
  AttemptId attempt_ = 0;
  std::int64_t offset_ = 0;
  bool attempt_is_open_ = false;
  std::string last_said_;
};

ExitCode logs(const Options& options) {
  net::ApiClient client(options.server.credentials());
  const auto job = client.get<JobHistory>(formatted("jobs/{}", options.job.value_or(0)));
  if (options.follow && !options.attempt) {
    Follower follower(client, job.id);
    ServerAbsence absence([](const std::string& line) { print_note(line + "\n"); });
    client.persist([&] { follower.run(absence); }, std::ref(absence));
    return ExitCode::passed;
  }
  if (job.attempts.empty()) {
    print_note(printable(
        formatted("job {} has no log: it is {}, because {}\n", job.id, state_words(job.state), job.detail)));
  }
  const std::string attempt = options.attempt ? std::to_string(*options.attempt) : "";
  client.send({.target = formatted("jobs/{}/log?attempt={}&follow={}", job.id, attempt, options.follow),
               .on_data = print_result});
  return ExitCode::passed;
}

}  // namespace

void add_logs(Command program) {
  Command command = program.add("logs", "Print a job's output");
  Options& options = command.runs(logs);
  command.required("JOB", "", &options.job, "The job's id, which 'status' shows after #");
  command.flag("-f,--follow", options.follow, "Go on until the job has ended");
  command.option("--attempt", "ID", &options.attempt, "An earlier attempt, in place of the last");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli
