#include "core/protocol/client_messages.hpp"

#include "core/text/format.hpp"

namespace gpumatrix {

std::string JobView::title() const {
  return entry + " " + step();
}

std::string JobView::step() const {
  if (!pool) {
    return "build";
  }
  const std::string place = *pool == GpuSelector::none().group.name ? "without a GPU" : "on " + *pool;
  return formatted("{} {}{}", test.empty() ? "test" : test, place,
                   variant().empty() ? "" : formatted(" ({})", variant()));
}

std::string JobView::variant() const {
  Strings parts;
  if (force_jit) {
    parts.emplace_back("forced JIT");
  }
  if (sanitizer) {
    parts.push_back(name_of(*sanitizer));
  }
  if (shards > 1) {
    parts.push_back(formatted("shard {} of {}", shard + 1, shards));
  }
  return join(parts, ", ");
}

bool JobView::is_worse_than(const JobView& other) const {
  static constexpr std::array best_to_worst{JobState::passed,    JobState::queued,  JobState::running,
                                            JobState::cancelled, JobState::not_run, JobState::errored,
                                            JobState::failed};
  const auto rank = [](const JobView& job) {
    return std::pair(std::ranges::find(best_to_worst, job.state), job.caveats.size());
  };
  return rank(*this) > rank(other);
}

Strings JobView::other_warnings() const {
  Strings warnings = attempt ? attempt->warnings : Strings();
  std::erase_if(warnings, [&](const std::string& warning) {
    return warning == detail || std::ranges::find(caveats, warning, &Caveat::message) != caveats.end();
  });
  return warnings;
}

bool RunSummary::passed_with_caveats() const {
  return verdict == Verdict::passed && narrowed.empty() && !untrusted && !ready && !caveats.empty();
}

std::string RunSummary::verdict_text() const {
  if (passed_with_caveats()) {
    return formatted("passed with caveats ({})", join(caveat_codes(caveats), ", "));
  }
  // In strict mode, a run that tested nothing on a GPU is incomplete even if all of its jobs passed.
  if (verdict == Verdict::incomplete && contains(caveat_codes(caveats), caveat::untested)) {
    return formatted("incomplete ({})", caveat::untested);
  }
  const std::string word = verdict ? name_of(*verdict) : "running";
  Strings notes;
  if (untrusted) {
    notes.emplace_back("untrusted");
  }
  if (!narrowed.empty()) {
    notes.push_back("narrowed by " + join(narrowed, ", "));
  }
  if (untrusted && verdict == Verdict::passed && !caveats.empty()) {
    notes.push_back("caveats: " + join(caveat_codes(caveats), ", "));
  }
  return notes.empty() ? word : formatted("{} ({})", word, join(notes, "; "));
}

std::string RunView::totals() const {
  JobTotals totals;
  for (const JobView& job : jobs) {
    totals.add(job.state, job.excused);
  }
  return totals.text();
}

void JobTotals::add(JobState state, bool excused) {
  ++counts_[state];
  if (excused) {
    ++excused_;
  }
}

std::string JobTotals::text() const {
  std::string text = join(counts_, ", ", [](const auto& count) {
    return formatted("{} {}", count.second, state_text(count.first));
  });
  if (excused_ > 0) {
    text += formatted("; {} excused", excused_);
  }
  return text;
}

}  // namespace gpumatrix
