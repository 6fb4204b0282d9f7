#include "server/farm/build_cache.hpp"

#include "core/text/format.hpp"
#include "server/farm/request_error.hpp"
#include "server/kernels/budget.hpp"

namespace gpumatrix::server {

std::string BuildCache::project_of(const JobRecord& job) {
  return require_found(store_.runs.find(job.run), "such run").project;
}

std::optional<std::string> BuildCache::cache_project_of(const AttemptRecord& attempt) {
  const JobRecord job = require_found(store_.jobs.find(attempt.job), "such job");
  return job.spec.build.cache ? std::optional(project_of(job)) : std::nullopt;
}

std::optional<EarlierBuild> BuildCache::find(const std::string& project, const Digest& key) {
  const auto attempt = store_.attempts.find(store_.builds.find(project, key).value_or(0));
  if (!attempt) {
    return std::nullopt;
  }
  EarlierBuild earlier{static_cast<const AttemptFacts&>(attempt->view),
                       store_.attempts.artifacts(attempt->view.id)};
  earlier.reused_from = earlier.reused_from.value_or(attempt->job);
  // The job that reuses the build has another base run.
  std::erase_if(earlier.warnings, is_budget_warning);
  const auto is_stored = [&](const Artifact& artifact) {
    return store_.blobs.size_of(artifact.sha256).has_value();
  };
  return std::ranges::all_of(earlier.artifacts, is_stored) ? std::optional(earlier) : std::nullopt;
}

BuildOffer BuildCache::offer(const AttemptRecord& attempt, const Digest& key) {
  const auto project = cache_project_of(attempt);
  if (!project) {
    throw RequestError(RequestError::Kind::invalid,
                       formatted("job {} has the build cache turned off", attempt.job));
  }
  // A job that has already passed runs again only because a user asked for that, or for one of its inputs.
  const bool is_rebuild = std::ranges::any_of(
      store_.attempts.list_for_job(attempt.job),
      [](const AttemptRecord& earlier) { return earlier.view.state == JobState::passed; });
  if (auto earlier = is_rebuild ? std::nullopt : find(*project, key)) {
    Transaction transaction(store_.database);
    for (const Artifact& artifact : earlier->artifacts) {
      store_.attempts.add_file(attempt.view.id, artifact.sha256);
    }
    transaction.commit();
    return {.reuse = std::move(earlier)};
  }
  // No build should wait for an untrusted one, whose result does not enter the cache.
  if (require_found(store_.jobs.find(attempt.job), "such job").spec.untrusted) {
    return {};
  }
  release(attempt.view.id);
  const auto [builder, is_first] =
      builders_.try_emplace({*project, key.text()}, Builder{.attempt = attempt.view.id, .job = attempt.job});
  if (!is_first) {
    return {.wait_for = builder->second.job};
  }
  keys_[attempt.view.id] = builder->first;
  return {};
}

bool BuildCache::offers_file(const AttemptRecord& attempt, const Digest& digest) {
  const auto project = cache_project_of(attempt);
  return project && store_.builds.has_artifact(*project, digest);
}

void BuildCache::record(const AttemptRecord& attempt, const JobRecord& job, const AttemptResult& result,
                        Time now) {
  if (job.spec.kind != JobKind::build || job.spec.untrusted || result.state == JobState::errored) {
    return;
  }
  const std::string project = project_of(job);
  const bool has_passed = result.state == JobState::passed;
  if (result.build_key && !job.spec.build.cache) {
    // A user who turns the cache off distrusts the cached build. Remove it, so that later runs rebuild too.
    store_.builds.forget(project, *result.build_key);
  } else if (result.build_key && has_passed) {
    // Point the cache at this attempt, even if it only reused an earlier build. The cached build then
    // survives when the older run that first built it is deleted.
    store_.builds.remember(project, *result.build_key, attempt.view.id);
  }
  if (has_passed && !result.reused_from) {
    store_.builds.record_duration(project, job.spec.entry, now - attempt.view.started_at);
  }
}

void BuildCache::release(AttemptId attempt) {
  if (const auto key = keys_.extract(attempt)) {
    builders_.erase(key.mapped());
  }
}

}  // namespace gpumatrix::server
