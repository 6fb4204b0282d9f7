#include "server/notify/messages.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "core/protocol/json.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::server {
namespace {

/// GitHub's limit on the length of a status description.
constexpr std::size_t max_description_bytes = 140;
/// GitLab's limit on the length of a status name or URL.
constexpr std::size_t max_field_bytes = 255;

/// Returns GitHub's or GitLab's name for the state of a run. A run without a verdict is still running.
const char* status_state(Destination::Kind kind, std::optional<Verdict> verdict) {
  const bool is_github = kind == Destination::Kind::github;
  if (!verdict) {
    return is_github ? "pending" : "running";
  }
  if (verdict == Verdict::passed) {
    return "success";
  }
  if (is_github) {
    return verdict == Verdict::failed ? "failure" : "error";
  }
  return verdict == Verdict::cancelled ? "canceled" : "failed";
}

/// Returns the description of a commit status. It contains no user input, so it is ASCII and can be truncated
/// at any byte.
std::string status_description(const RunEvent& event) {
  const RunSummary& run = event.run;
  if (!run.verdict) {
    return formatted("Run {} has started{}", run.id, run.untrusted ? " (untrusted)" : "");
  }
  return formatted("Run {} {}{}. Jobs: {}", run.id, run.verdict == Verdict::incomplete ? "is " : "",
                   run.verdict_text(), event.totals);
}

/// Returns the API path to which the run's commit status is posted.
std::string status_path(Destination::Kind kind, const RunSummary& run) {
  const std::string path_on_host = run.repository.substr(run.repository.find('/') + 1);
  if (kind == Destination::Kind::github) {
    return formatted("/repos/{}/statuses/{}", path_on_host, run.source.commit);
  }
  return formatted("/api/v4/projects/{}/statuses/{}", net::encode_segment(path_on_host), run.source.commit);
}

/// Returns the message that sets the commit status named `context`.
OutboxMessage status_message(const Destination& destination, const RunEvent& event,
                             const std::string& context) {
  const RunSummary& run = event.run;
  const bool is_github = destination.kind == Destination::Kind::github;
  std::string subject = formatted("{} {} {}", lower(run.repository), run.source.commit, context);

  // printable() drops control characters and replaces invalid UTF-8.
  nlohmann::ordered_json body;
  body["state"] = status_state(destination.kind, run.verdict);
  body[is_github ? "context" : "name"] = printable(context);
  body["description"] = printable(status_description(event).substr(0, max_description_bytes));
  if (!event.url.empty() && event.url.size() <= max_field_bytes) {
    body["target_url"] = printable(event.url);
  }
  // Without a pipeline id, GitLab adds the status to the commit's newest pipeline, or creates a new one.
  if (!is_github && run.pipeline_id) {
    subject += formatted(" in pipeline {}", *run.pipeline_id);
    body["pipeline_id"] = *run.pipeline_id;
  }
  return {.subject = subject,
          .path = status_path(destination.kind, run),
          .body = body.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace)};
}

}  // namespace

std::optional<std::string> status_context(const RunSummary& run) {
  if (!run.narrowed.empty() || run.repository.empty() || run.source.commit.empty()) {
    return std::nullopt;
  }
  std::set<std::string> tiers;
  std::ranges::transform(run.tiers, std::inserter(tiers, tiers.end()), lower);
  // Use lower case, since GitHub ignores case when it compares the names of commit statuses.
  std::string context =
      lower(formatted("gpumatrix/{}{}{}{}{}", run.project, run.matrix_name.empty() ? "" : "@",
                      run.matrix_name, tiers.empty() ? "" : "/", join(tiers, "+")));
  if (context.size() <= max_field_bytes) {
    return context;
  }
  return context.substr(0, max_field_bytes / 2) + "~" + Digest::of(context).text();
}

std::optional<OutboxMessage> message_for(const Destination& destination, const RunEvent& event) {
  if (destination.kind == Destination::Kind::webhook) {
    if (!destination.matches(event.run.project)) {
      return std::nullopt;
    }
    // In the outbox, a message replaces an earlier one with the same `subject`. Every webhook must be sent,
    // so use a random subject. It is also sent as the X-Gpumatrix-Delivery header.
    return OutboxMessage{.subject = random_hex(16), .body = encode_json(event)};
  }
  const auto context = status_context(event.run);
  if (!context || !destination.matches(event.run.repository)) {
    return std::nullopt;
  }
  return status_message(destination, event, *context);
}

}  // namespace gpumatrix::server
