#include "server/api/routes.hpp"
#include "server/farm/fleet.hpp"

namespace gpumatrix::server::routes {

namespace {

/// Drains or resumes the worker that the route names, and responds with the workers that have that name.
net::Response set_drained(const Call& call, bool drained) {
  const std::string name = call.farm.set_drained(call.arguments.front(), drained);
  call.store.actions.add(call.token, drained ? ActionKind::drain : ActionKind::resume, "worker " + name, "",
                         call.farm.now());
  Page<WorkerView> page{.items = view_workers(call.farm.scheduler(), call.farm.now())};
  std::erase_if(page.items, [&](const WorkerView& worker) { return worker.name != name; });
  return json_response(page);
}

/// Removes the unfinished jobs that the caller's token does not reach.
void hide_other_projects(const Call& call, std::vector<JobId>& jobs) {
  std::erase_if(jobs, [&](JobId id) {
    const auto* job = call.farm.scheduler().find_job(id);
    return job == nullptr || !call.token.reaches(job->project);
  });
}

/// Removes other projects' jobs, the names of those projects, and the secrets that only they can use.
void hide_other_projects(const Call& call, WorkerView& worker) {
  hide_other_projects(call, worker.jobs);
  for (auto& [secret, projects] : worker.secret_projects) {
    std::erase_if(projects, [&](const std::string& project) { return !call.token.reaches(project); });
    if (projects.empty()) {
      std::erase(worker.secrets, secret);
    }
  }
  std::erase_if(worker.secret_projects, [](const auto& secret) { return secret.second.empty(); });
}

/// Removes the reasons why other projects' jobs wait, since those name their images, labels and secrets.
void hide_other_projects(const Call& call, PoolView& pool) {
  for (WaitingJobs& waiting : pool.waiting) {
    hide_other_projects(call, waiting.jobs);
  }
  std::erase_if(pool.waiting, [](const WaitingJobs& waiting) { return waiting.jobs.empty(); });
}

}  // namespace

net::Response drain_worker(const Call& call, Body /*body*/) {
  return set_drained(call, true);
}

net::Response resume_worker(const Call& call, Body /*body*/) {
  return set_drained(call, false);
}

net::Response list_workers(const Call& call, Body /*body*/) {
  std::vector<WorkerView> workers = view_workers(call.farm.scheduler(), call.farm.now());
  if (call.token.is_limited()) {
    std::ranges::for_each(workers, [&](WorkerView& worker) { hide_other_projects(call, worker); });
  }
  return sorted_page_response(call, std::move(workers), &WorkerView::id);
}

net::Response list_pools(const Call& call, Body /*body*/) {
  PoolsView pools =
      view_pools(call.farm.scheduler(), call.named_pools, call.farm.now(), call.launch_manager.launchable());
  pools.launchers = call.launch_manager.views();
  if (call.token.is_limited()) {
    // A note can quote the requirements of any project's job.
    std::ranges::for_each(pools.launchers, [](LauncherView& launcher) { launcher.note.clear(); });
    hide_other_projects(call, pools.builds);
    std::ranges::for_each(pools.items, [&](PoolView& pool) { hide_other_projects(call, pool); });
  }
  return json_response(pools);
}

}  // namespace gpumatrix::server::routes
