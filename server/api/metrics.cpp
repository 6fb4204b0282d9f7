// Serves /metrics in the Prometheus text format.

#include "core/text/encoding.hpp"
#include "server/api/routes.hpp"
#include "server/farm/fleet.hpp"

namespace gpumatrix::server::routes {
namespace {

/// Formats a label as name="value", with the value escaped.
std::string label(std::string_view name, std::string_view value) {
  return formatted(R"({}="{}")", name, with_escapes(value, "\"\\\n", [](int code) {
                     return code == '\n' ? std::string("\\n") : formatted("\\{:c}", code);
                   }));
}

double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// Builds a response in the Prometheus text format.
class MetricsWriter {
public:
  /// Starts a metric family. The samples that are added next belong to this family.
  void start_family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = formatted("gpumatrix_{}", name);
    text_ += formatted("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }

  template <class Number>
  void add_sample(const std::string& labels, Number value, std::string_view suffix = {}) {
    text_ += formatted("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : "{" + labels + "}", value);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

private:
  std::string name_;
  std::string text_;
};

void add_pools(MetricsWriter& out, const PoolsView& pools, Time now) {
  const auto add_gauge = [&](std::string_view name, std::string_view help, const auto& value_of) {
    out.start_family(name, "gauge", help);
    out.add_sample(label("kind", "build") + "," + label("pool", ""), value_of(pools.builds));
    for (const PoolView& pool : pools.items) {
      out.add_sample(label("kind", "cell") + "," + label("pool", pool.name), value_of(pool));
    }
  };
  add_gauge("pool_slots", "GPUs or build slots. Pools overlap, so do not sum them.",
            std::mem_fn(&PoolView::gpus));
  add_gauge("pool_busy_slots", "Slots that are running a job.", std::mem_fn(&PoolView::busy_gpus));
  add_gauge("pool_quarantined_slots", "Slots that have failed their health probe.",
            std::mem_fn(&PoolView::quarantined_gpus));
  add_gauge("pool_queued_jobs", "Jobs that are ready and waiting for a worker.",
            std::mem_fn(&PoolView::queued));
  add_gauge("pool_longest_wait_seconds", "How long the oldest queued job has waited.",
            [&](const PoolView& pool) { return seconds(now - pool.waiting_since.value_or(now)); });
}

void add_counters(MetricsWriter& out, Counters counters) {
  out.start_family("runs_total", "counter", "Runs that have ended.");
  for (const Verdict verdict : {Verdict::passed, Verdict::failed, Verdict::incomplete, Verdict::cancelled}) {
    out.add_sample(label("verdict", name_of(verdict)), counters.runs[verdict]);
  }
  out.start_family("jobs_total", "counter", "Jobs that have ended.");
  for (const JobState state :
       {JobState::passed, JobState::failed, JobState::errored, JobState::not_run, JobState::cancelled}) {
    out.add_sample(label("state", name_of(state)), counters.jobs[state]);
  }
  out.start_family("lost_attempts_total", "counter",
                   "Attempts that have ended in an infrastructure failure.");
  out.add_sample("", counters.lost_attempts);
  out.start_family("job_wait_seconds", "histogram",
                   "Time from a job becoming ready until a worker claims it.");
  for (const JobKind kind : {JobKind::build, JobKind::cell}) {
    const Histogram& waits = counters.waits[kind];
    const std::string labels = label("kind", name_of(kind));
    for (std::size_t index = 0; index < waits.bucket_counts.size(); ++index) {
      out.add_sample(labels + "," + label("le", std::to_string(Histogram::bounds_seconds.at(index))),
                     waits.bucket_counts.at(index), "_bucket");
    }
    out.add_sample(labels + "," + label("le", "+Inf"), waits.count, "_bucket");
    out.add_sample(labels, seconds(waits.sum), "_sum");
    out.add_sample(labels, waits.count, "_count");
  }
}

void add_usage(MetricsWriter& out, const std::vector<UsageRow>& usage) {
  const auto add_counter = [&](std::string_view name, std::string_view help, const auto& value_of) {
    out.start_family(name, "counter", help);
    for (const UsageRow& row : usage) {
      out.add_sample(label("project", row.project.value_or("")) + "," + label("pool", row.pool.value_or("")),
                     value_of(row));
    }
  };
  add_counter("gpu_seconds_total", "Time for which attempts have held GPUs.",
              [](const UsageRow& row) { return seconds(row.gpu_time); });
  add_counter("queue_seconds_total", "Time that attempts have waited for a worker.",
              [](const UsageRow& row) { return seconds(row.queue_time); });
  add_counter("attempts_total", "Attempts that have started.", std::mem_fn(&UsageRow::attempts));
}

void add_outbox(MetricsWriter& out, const Call& call) {
  auto waiting = call.store.outbox.counts();
  const auto by_destination = call.notifier.delivery_counts();
  out.start_family("messages_total", "counter",
                   "Commit statuses and webhooks that have been delivered or dropped.");
  for (const auto& [name, counts] : by_destination) {
    out.add_sample(label("destination", name) + "," + label("outcome", "delivered"), counts.delivered);
    out.add_sample(label("destination", name) + "," + label("outcome", "dropped"), counts.dropped);
    waiting.try_emplace(name, 0);
  }
  out.start_family("outbox_messages", "gauge",
                   "Commit statuses and webhooks that are waiting to be delivered.");
  for (const auto& [name, count] : waiting) {
    out.add_sample(label("destination", name), count);
  }
}

}  // namespace

net::Response get_metrics(const Call& call, Body /*body*/) {
  MetricsWriter out;
  out.start_family("build_info", "gauge", "The server's release.");
  out.add_sample(label("version", GPUMATRIX_VERSION), 1);
  out.start_family("workers", "gauge", "Registered workers.");
  out.add_sample("",
                 std::ranges::count_if(call.farm.scheduler().registry().workers(),
                                       [](const auto& worker) { return worker.second.info.has_value(); }));
  add_pools(out, view_pools(call.farm.scheduler(), call.named_pools, call.farm.now()), call.farm.now());
  add_counters(out, call.farm.counters());
  add_usage(out, call.store.usage.totals({}));
  out.start_family("launches", "gauge", "Workers that have been requested from Slurm or Kubernetes.");
  for (const LauncherView& launcher : call.launch_manager.views()) {
    out.add_sample(label("pool", launcher.pool) + "," + label("state", "starting"), launcher.starting);
    out.add_sample(label("pool", launcher.pool) + "," + label("state", "running"), launcher.running);
  }
  add_outbox(out, call);
  out.start_family("disk_free_bytes", "gauge", "Free space on the data folder's disk.");
  out.add_sample("", free_bytes(call.store.path));
  return {.headers = {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}, .body = out.text()};
}

}  // namespace gpumatrix::server::routes
