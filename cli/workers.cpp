#include "cli/commands.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/render/machine.hpp"
#include "cli/render/table.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

/// The arguments of `gpumatrix workers`.
struct Options {
  ServerFlags server;
  bool json = false;
};

/// Describes a worker's GPUs, with identical ones grouped as "2 x MODEL".
std::string describe_gpus(const std::vector<Gpu>& gpus) {
  std::map<std::string, int> counts;
  for (const Gpu& gpu : gpus) {
    ++counts[describe_gpu(gpu)];
  }
  return join(counts, "; ", [](const auto& kind) { return formatted("{} x {}", kind.second, kind.first); });
}

/// Lists what a worker can build with: its CUDA releases, "conda" if it installs toolkits on demand, and its
/// container engine.
std::string describe_toolkits(const WorkerInfo& worker) {
  Strings words;
  for (const ToolkitInfo& toolkit : worker.toolkits) {
    add_unique(words, toolkit.on_demand ? "conda" : release_of(toolkit.version).text());
  }
  if (!worker.containers.empty()) {
    words.push_back(worker.containers);
  }
  return join(words, " ");
}

std::string describe_state(const WorkerView& worker) {
  if (!worker.responding) {
    return "not responding";
  }
  if (worker.leaving) {
    return "draining, to shut down";
  }
  return worker.draining ? "draining" : "";
}

/// Returns the lines below the worker table: one for each pool that launches workers on Slurm or Kubernetes,
/// each drained worker that has stopped, and each reason why jobs are queued.
std::string describe_pools(const PoolsView& pools) {
  std::string text;
  for (const LauncherView& pool : pools.launchers) {
    text += formatted("pool {} on {}: {} starting and {} running, of at most {} workers{}{}\n", pool.pool,
                      pool.engine, pool.starting, pool.running, pool.max, pool.note.empty() ? "" : "; ",
                      pool.note);
  }
  for (const std::string& name : pools.stopped_workers) {
    text += formatted("{} has stopped, and stays drained until 'gpumatrix resume'\n", name);
  }
  std::vector<WaitingJobs> groups = pools.builds.waiting;
  for (const PoolView& pool : pools.items) {
    std::ranges::copy(pool.waiting, std::back_inserter(groups));
  }
  // Pools overlap, so the same jobs can be listed under several pools. Print each line only once.
  Strings lines;
  for (const WaitingJobs& group : groups) {
    add_unique(lines,
               formatted("queued: {} ({}{})\n", group.detail,
                         join(group.jobs, " ", [](JobId job) { return formatted("#{}", job); }),
                         group.count > std::ssize(group.jobs) ? formatted(" of {} jobs", group.count) : ""));
  }
  return printable(text + join(lines, ""));
}

ExitCode workers(const Options& options) {
  net::ApiClient client(options.server.credentials());
  auto fleet = client.list<WorkerView>("workers");
  std::ranges::stable_sort(fleet, {}, &WorkerView::name);
  if (options.json) {
    print_result(encode_json(Page<WorkerView>{.items = fleet}, JsonLayout::indented) + "\n");
    return ExitCode::passed;
  }
  std::vector<TableRow> rows;
  rows.reserve(fleet.size());
  std::string notes;
  for (const WorkerView& worker : fleet) {
    rows.push_back(plain_row(
        {worker.name, name_of(worker.platform), std::to_string(worker.slots), describe_toolkits(worker),
         describe_gpus(worker.gpus), join(worker.jobs, " ", [](JobId job) { return formatted("#{}", job); }),
         worker.isolation.empty() ? "none" : join(worker.isolation, ", "), describe_state(worker)}));
    if (!worker.labels.empty()) {
      notes += printable(formatted("{} has the labels {}\n", worker.name, join(worker.labels, ", ")));
    }
    for (const auto& [secret, projects] : worker.secret_projects) {
      notes += printable(
          formatted("{} gives the secret {} only to {}\n", worker.name, secret, list_in_words(projects)));
    }
    if (!contains(worker.limits, "memory")) {
      notes += printable(formatted("{} does not limit the memory of jobs outside containers\n", worker.name));
    }
    if (!contains(worker.features, feature::trace)) {
      notes += printable(formatted(
          "{} is too old to trace kernel launches, which strict tests need; update it\n", worker.name));
    }
    if (worker.disk_full) {
      notes += printable(formatted("{} accepts no jobs, because its disk is full\n", worker.name));
    }
    for (const Quarantine& gpu : worker.quarantined) {
      notes += printable(formatted("{} on {} is in quarantine: {}\n", gpu.uuid, worker.name, gpu.reason));
    }
  }
  const auto pools = client.get<PoolsView>("pools");
  if (!rows.empty()) {
    const Strings headings{"worker", "platform", "slots",     "toolkits",
                           "GPUs",   "running",  "isolation", "state"};
    print_result(render_table(headings, rows) + notes);
  } else if (pools.launchers.empty()) {
    print_result("no workers; start one with 'gpumatrix worker'\n");
  } else {
    print_result("no workers\n");
  }
  print_result(describe_pools(pools));
  return ExitCode::passed;
}

}  // namespace

void add_workers(Command program) {
  Command command = program.add("workers", "List a server's workers, with their toolkits and GPUs");
  Options& options = command.set_action(workers);
  command.flag("--json", options.json, "Print the list as JSON");
  options.server.declare(command);
}

}  // namespace gpumatrix::cli
