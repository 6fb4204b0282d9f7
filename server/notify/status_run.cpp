#include "server/notify/status_run.hpp"

#include "server/notify/messages.hpp"

namespace gpumatrix::server {
namespace {

/// True if both runs use the same matrix. Call this only for runs with the same status_context(). That string
/// includes the name of a matrix that is stored on the server, so such matrices need no further comparison.
bool have_same_matrix(const RunSummary& left, const RunSummary& right, const MatrixTextOf& text_of) {
  if (!left.matrix_name.empty()) {
    return true;
  }
  if (!left.matrix_path.empty() && !right.matrix_path.empty()) {
    return left.matrix_path == right.matrix_path;
  }
  return text_of(left.id) == text_of(right.id);
}

/// Ranks runs from best to worst. `ready` is a pass that is ready to ship, `passed` is any other pass, and
/// `inconclusive` is an incomplete or cancelled run.
enum class Rank : std::uint8_t { ready, passed, running, inconclusive, failed };

Rank rank_of(const RunSummary& run) {
  if (!run.verdict) {
    return Rank::running;
  }
  if (run.verdict == Verdict::passed) {
    return run.ready ? Rank::ready : Rank::passed;
  }
  return run.verdict == Verdict::failed ? Rank::failed : Rank::inconclusive;
}

}  // namespace

std::optional<RunSummary> run_for_status(const RunSummary& changed, const std::vector<RunSummary>& on_commit,
                                         const MatrixTextOf& matrix_text_of) {
  const auto is_trusted_result = [&](const RunSummary& run) {
    return !run.untrusted && status_context(run) == status_context(changed);
  };
  // Untrusted runs decide a status only until a trusted run has one on the commit.
  const bool has_trusted_run = std::ranges::any_of(on_commit, is_trusted_result);
  std::vector<RunSummary> latest;
  for (const RunSummary& run : on_commit) {
    if (run.untrusted && has_trusted_run) {
      continue;
    }
    const auto replaces_run = [&](const RunSummary& later) {
      return have_same_matrix(later, run, matrix_text_of);
    };
    if (status_context(run) == status_context(changed) && std::ranges::none_of(latest, replaces_run)) {
      latest.push_back(run);
    }
  }
  if (std::ranges::find(latest, changed.id, &RunSummary::id) == latest.end()) {
    return std::nullopt;
  }
  return *std::ranges::max_element(latest, {}, rank_of);
}

}  // namespace gpumatrix::server
