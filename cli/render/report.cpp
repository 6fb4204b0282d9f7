#include "cli/render/report.hpp"

#include "cli/render/machine.hpp"
#include "cli/render/outcome.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

constexpr std::size_t tail_lines = 15;
constexpr std::size_t max_tail_columns = 400;
/// A note below the grid that is about more jobs than this gives their number instead of listing their ids.
constexpr std::size_t max_named_jobs = 8;

/// Returns a job's cell in the grid, for example "passed sm_90, predicted native #12". For a test with
/// several `shards`, `job` is the worst of them.
TableCell grid_cell(const JobView& job, std::span<const JobView> shards) {
  std::string text = state_text(job.state);
  // Name the compute capability that the test ran on, because a pool can contain GPUs of several
  // capabilities.
  if (job.attempt && !job.attempt->gpus.empty()) {
    text += " " + job.attempt->gpus.front().capability.sm_name();
  }
  if (job.attempt && job.attempt->prediction) {
    text += formatted(", predicted {}", outcome_cell(job.attempt->prediction->outcome).text);
  } else if (job.state == JobState::failed && has_testable_artifacts(job)) {
    text += " " + job.reason;
  } else if (job.kind == JobKind::build && job.state == JobState::passed && job.attempt &&
             !job.attempt->audited) {
    text += ", not audited";
  }
  text += job.attempt && job.attempt->reused_from ? ", reused" : "";
  for (const std::string& code : caveat_codes(job.caveats)) {
    text += ", " + code;
  }
  if (shards.size() > 1) {
    text +=
        formatted(", {} of {} shards", std::ranges::count(shards, job.state, &JobView::state), shards.size());
  }
  return {.text = formatted("{}{} #{}", text, job.excused ? " (excused)" : "", job.id), .tone = tone_of(job)};
}

/// Returns the line "LABEL: REST", with the label in color.
std::string labeled_line(Tone tone, const std::string& label, const std::string& rest) {
  return formatted("{} {}\n", styled(Stream::out, tone, label + ":"), printable(rest));
}

/// Renders the details of a failed or errored job, followed by the end of its log.
std::string render_failure(const JobView& job, const LogTail& log_tail) {
  std::string text =
      "\n" + labeled_line(tone_of(job), state_text(job.state) + (job.excused ? " (excused)" : ""),
                          formatted("job {}, {}", job.id, job.title()));
  if (job.attempt && !job.attempt->gpus.empty()) {
    text += printable(formatted("  on {}\n", describe_gpu(job.attempt->gpus.front())));
  }
  text += printable(formatted("  {}\n", join(split(job.detail, "\n"), "\n  ")));
  for (const std::string& line : last_log_lines(job, log_tail)) {
    text += formatted("  {} {}\n", styled(Stream::out, Tone::quiet, "|"), line);
  }
  return text;
}

/// Collects the notes below the grid. Identical notes are merged into one line that lists their jobs.
class Remarks {
public:
  void add(Tone tone, const std::string& label, const std::string& text, std::optional<JobId> job) {
    const auto [at, is_new] = index_.try_emplace(label + text, remarks_.size());
    if (is_new) {
      remarks_.push_back({.tone = tone, .label = label, .text = text});
    }
    if (job) {
      remarks_[at->second].jobs.push_back(formatted("#{}", *job));
    }
  }

  [[nodiscard]] std::string render() const {
    std::string text = remarks_.empty() ? "" : "\n";
    for (const Remark& remark : remarks_) {
      std::string line = remark.text;
      if (remark.jobs.size() > max_named_jobs) {
        line += formatted(" ({})", count_of(remark.jobs.size(), "job"));
      } else if (!remark.jobs.empty()) {
        line += formatted(" ({})", join(remark.jobs, " "));
      }
      text += labeled_line(remark.tone, remark.label, line);
    }
    return text;
  }

private:
  /// One line of output, with the ids of the jobs that it applies to.
  struct Remark {
    Tone tone;
    std::string label;
    std::string text;
    Strings jobs;
  };

  std::vector<Remark> remarks_;
  /// Maps a remark's label and text to its position in `remarks_`.
  std::map<std::string, std::size_t> index_;
};

/// Adds the notes about one job, such as why it has not run, what it was tested on and what was pruned.
void add_remarks(Remarks& remarks, const JobView& job) {
  if (job.state == JobState::queued || job.state == JobState::not_run || job.reason == reason::superseded) {
    remarks.add(tone_of(job), state_text(job.state), job.detail, job.id);
  }
  if (!job.attempt) {
    return;
  }
  if (job.tested && !job.attempt->gpus.empty()) {
    remarks.add(Tone::plain, "tested on", describe_gpu(job.attempt->gpus.front()), job.id);
  }
  if (const auto& work = job.attempt->gpu_work; work && work->launches > 0) {
    remarks.add(Tone::plain, "launched",
                formatted("{}, {}", count_of(static_cast<std::size_t>(work->kernels), "kernel"),
                          count_of(static_cast<std::size_t>(work->launches), "time")),
                job.id);
  }
  if (const auto& prediction = job.attempt->prediction; prediction && job.attempt->disagrees) {
    remarks.add(Tone::caution, "disagreement",
                formatted("the test {}, but the audit predicted '{}': {}", name_of(job.state),
                          name_of(prediction->outcome), prediction->reason),
                job.id);
  }
  for (const PrunedFile& file : job.attempt->pruned) {
    remarks.add(Tone::plain, "pruned",
                formatted("{}, {} to {}, keeping {}", file.file, format_size(file.size_before),
                          format_size(file.size_after),
                          file.kept.empty() ? "nothing" : join(file.kept, " ", &Target::text)),
                job.id);
  }
  for (const std::string& warning : job.other_warnings()) {
    remarks.add(Tone::caution, "warning", warning, job.id);
  }
}

std::string render_totals(const RunView& run) {
  return formatted("\nrun {} of {}: {}. Jobs: {}\n", run.id, printable(run.project),
                   styled(Stream::out, tone_of(run), run.verdict_text()), run.totals());
}

}  // namespace

Tone tone_of(const JobView& job) {
  if (!has_ended(job.state)) {
    return Tone::quiet;
  }
  if (job.state == JobState::passed) {
    return job.caveats.empty() ? Tone::good : Tone::caution;
  }
  return job.state == JobState::failed && !job.excused ? Tone::bad : Tone::caution;
}

Tone tone_of(const RunSummary& run) {
  if (!run.verdict) {
    return Tone::plain;
  }
  if (run.verdict == Verdict::passed && run.narrowed.empty() && !run.untrusted &&
      !run.passed_with_caveats()) {
    return Tone::good;
  }
  return run.verdict == Verdict::failed ? Tone::bad : Tone::caution;
}

Grid build_grid(const RunView& run) {
  Strings headings{"entry", "build"};
  const auto pools_start = std::ssize(headings);
  // Returns the job's column, or the number of columns if the job's pool does not have one yet.
  const auto column_of = [&](const JobView& job) -> std::ptrdiff_t {
    constexpr std::ptrdiff_t build_column = 1;
    if (!job.pool) {
      return build_column;
    }
    return std::find(headings.begin() + pools_start, headings.end(), *job.pool) - headings.begin();
  };
  for (const JobView& job : run.jobs) {
    if (column_of(job) == std::ssize(headings)) {
      headings.push_back(job.pool.value_or(""));
    }
  }
  std::vector<TableRow> rows;
  std::map<std::pair<std::string, std::string>, std::size_t> row_index;
  for (auto next = run.jobs.begin(); next != run.jobs.end();) {
    const std::span shards(next, std::min<std::size_t>(static_cast<std::size_t>(next->shards),
                                                       static_cast<std::size_t>(run.jobs.end() - next)));
    next += std::ssize(shards);
    JobView job = *std::ranges::max_element(
        shards, [](const JobView& left, const JobView& right) { return right.is_worse_than(left); });
    job.shards = 1;
    const std::string variant(trim(job.test + " " + job.variant()));
    const auto [at, is_new] = row_index.try_emplace({job.entry, variant}, rows.size());
    if (is_new) {
      TableRow& row = rows.emplace_back(headings.size());
      row.front().text = variant.empty() ? job.entry : "  " + variant;
    }
    rows[at->second].at(static_cast<std::size_t>(column_of(job))) = grid_cell(job, shards);
  }
  return {.headings = headings, .rows = rows};
}

Strings last_log_lines(const JobView& job, const LogTail& log_tail) {
  // If only the audit or the budget failed, the build itself succeeded and its log does not explain the
  // failure.
  Strings lines = has_testable_artifacts(job) ? Strings() : split(log_tail(job.id), "\r\n");
  lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), tail_lines)));
  for (std::string& line : lines) {
    line = truncated(printable(line), max_tail_columns);
  }
  return lines;
}

std::string render_report(const RunView& run, const RunAnalysis& analysis, const LogTail& log_tail) {
  const Grid grid = build_grid(run);
  std::string report = render_table(grid.headings, grid.rows);
  Remarks remarks;
  for (const JobView& job : run.jobs) {
    if (job.state == JobState::failed || job.state == JobState::errored) {
      report += render_failure(job, log_tail);
    }
    add_remarks(remarks, job);
  }
  for (const Caveat& caveat : run.caveats) {
    remarks.add(Tone::caution, "caveat " + caveat.code, caveat.message, caveat.job);
  }
  report += remarks.render();
  for (const ListSection& section : analysis_sections(analysis)) {
    report += formatted("\n{}\n", styled(Stream::out, Tone::strong, section.title + ":"));
    for (const std::string& item : section.items) {
      report += formatted("  {}\n", printable(item));
    }
  }
  return report + render_totals(run);
}

}  // namespace gpumatrix::cli
