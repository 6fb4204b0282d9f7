#include "core/matrix/plan.hpp"

#include "core/matrix/check.hpp"
#include "core/matrix/coverage.hpp"
#include "core/matrix/needs.hpp"
#include "core/matrix/value_reader.hpp"
#include "core/text/format.hpp"
#include "core/text/glob.hpp"
#include "core/text/suggest.hpp"

namespace gpumatrix {
namespace {

/// True if an entry, test or pool that has these `tiers` is part of the run. That is the case if `tiers` is
/// empty, or if the run selects one of them.
bool is_selected(const Strings& tiers, const Selection& selection) {
  return tiers.empty() || std::ranges::any_of(selection.tiers, [&](const std::string& tier) {
           return contains(tiers, lower(tier));
         });
}

/// Returns the tiers that could add jobs to the run. A test's tiers count only if its entry is selected, and
/// a pool's tiers count only if its test is selected too.
Strings reachable_tiers(const Matrix& matrix, const Selection& selection) {
  Strings tiers;
  const auto add_tiers = [&](const Strings& more) {
    for (const std::string& tier : more) {
      add_unique(tiers, tier);
    }
  };
  for (const Entry& entry : matrix.entries) {
    add_tiers(entry.tiers);
    if (!is_selected(entry.tiers, selection)) {
      continue;
    }
    for (const Test& test : entry.tests) {
      add_tiers(test.tiers);
      if (is_selected(test.tiers, selection)) {
        std::ranges::for_each(test.pools, add_tiers, &Pool::tiers);
      }
    }
  }
  return tiers;
}

bool glob_selects(const std::string& glob, const Entry& entry) {
  return equal_ignoring_case(glob, entry.id) || glob_matches(lower(glob), lower(entry.id));
}

/// Returns the indexes of the entries that `--tier` and `--only` select. Throws InputError if there are none,
/// or if one of the tiers or globs matches nothing.
std::vector<std::size_t> select_entries(const Matrix& matrix, const Selection& selection) {
  const Strings tiers = reachable_tiers(matrix, selection);
  for (const std::string& tier : selection.tiers) {
    if (!contains(tiers, lower(tier))) {
      throw InputError(formatted("--tier '{}' adds no jobs to this run", tier), suggest(tier, tiers));
    }
  }
  std::vector<const Entry*> entries;
  Strings ids;
  for (const Entry& entry : matrix.entries) {
    if (is_selected(entry.tiers, selection)) {
      entries.push_back(&entry);
      ids.push_back(entry.id);
    }
  }
  if (entries.empty()) {
    throw InputError("every entry belongs to a tier that is not selected, so this run would have no jobs",
                     "add --tier " + join(tiers, " or "));
  }
  for (const std::string& glob : selection.only) {
    if (std::ranges::none_of(entries, [&](const Entry* entry) { return glob_selects(glob, *entry); })) {
      throw InputError(formatted("--only '{}' matches no entry of the chosen tiers", glob),
                       suggest(glob, ids));
    }
  }
  std::vector<std::size_t> selected;
  for (const Entry* entry : entries) {
    const auto selects_entry = [&](const std::string& glob) { return glob_selects(glob, *entry); };
    if (selection.only.empty() || std::ranges::any_of(selection.only, selects_entry)) {
      selected.push_back(static_cast<std::size_t>(entry - matrix.entries.data()));
    }
  }
  return selected;
}

/// Returns a spec with the settings that an entry's build and its cells have in common.
JobSpec common_spec(const Entry& entry) {
  return {.entry = entry.id,
          .line = entry.line,
          .cuda = entry.axes.cuda,
          .platform = entry.axes.platform,
          .compiler = entry.axes.compiler,
          .archs = entry.arch_request,
          .secrets = entry.secrets,
          .allow_failure = entry.allow_failure,
          .queue_timeout = entry.queue_timeout,
          .packages = entry.packages};
}

JobSpec build_spec(const Entry& entry, const Selection& selection) {
  JobSpec spec = common_spec(entry);
  spec.labels = entry.labels;
  spec.resources = entry.resources;
  spec.image = entry.image;
  spec.vars = entry.axes.vars;
  spec.env = entry.env;
  spec.script = entry.build;
  spec.build = {.compress = entry.compress,
                .artifacts = entry.artifacts,
                .prune = entry.prune,
                .promise = promise_of(entry),
                .max_size_bytes = entry.max_size_bytes,
                .allow_partial = entry.allow_partial,
                .force = selection.force,
                .cache = entry.cache && !selection.no_cache,
                .one_of = entry.one_of,
                .audit = entry.audit,
                .budget = entry.budget,
                .rehearse_jit = entry.rehearse_jit};
  return spec;
}

/// Appends one copy of `spec` for each shard.
void add_shards(std::vector<JobSpec>& jobs, JobSpec spec, const ShardRequest& shards,
                const Selection& selection) {
  const bool needs_history = shards.target && selection.total_case_time;
  spec.cell.shards = shards.count_for(needs_history ? selection.total_case_time(spec) : Duration(0));
  for (int shard = 0; shard < spec.cell.shards; ++shard) {
    spec.cell.shard = shard;
    jobs.push_back(spec);
  }
}

/// Appends the jobs that run the test on one pool: plainly, under each sanitizer, and with `force_jit`. The
/// last are limited to those GPUs of the pool that can run the entry's PTX.
void add_cells(std::vector<JobSpec>& jobs, const Entry& entry, const Test& test, const Pool& pool,
               const Selection& selection) {
  JobSpec spec = common_spec(entry);
  spec.kind = JobKind::cell;
  spec.labels = test.labels;
  spec.resources = test.resources;
  spec.allow_failure = entry.allow_failure || test.allow_failure;
  spec.image = test.image;
  spec.vars = test.vars;
  spec.env = test.env;
  spec.script = test.script;
  spec.cell = {.test = test.name,
               .pool = pool.name,
               .gpus = pool.gpus,
               .cuda = test.cuda,
               .junit = test.runner ? "" : test.junit,
               .optional = pool.optional,
               .trace = test.trace && !pool.gpus.is_none(),
               .launches = pool.gpus.is_none() ? Strings() : test.launches,
               .outputs = test.outputs,
               .has_build = entry.has_build,
               .runner = test.runner,
               .share = pool.gpus.is_none() ? 1 : test.share,
               .retries = test.retries};
  spec.build.audit = entry.audit || !entry.has_build;
  if (!entry.has_build && !test.cuda && entry.axes.has_toolkit()) {
    spec.cell.cuda = entry.axes.cuda;
  }
  add_shards(jobs, spec, test.shards, selection);
  for (const SanitizerTool tool : pool.gpus.is_none() ? std::vector<SanitizerTool>() : test.sanitize) {
    JobSpec sanitized = spec;
    sanitized.cell.sanitizer = tool;
    sanitized.cell.suppressions = test.suppressions;
    // A race does not show in every run, so a retry could hide a finding.
    sanitized.cell.retries = 0;
    add_shards(jobs, std::move(sanitized), test.shards, selection);
  }
  if (auto capabilities = jit_capabilities(entry, pool); test.force_jit && !capabilities.empty()) {
    spec.cell.force_jit = true;
    spec.cell.gpus.group.capabilities = std::move(capabilities);
    add_shards(jobs, std::move(spec), test.shards, selection);
  }
}

/// Appends the test's jobs on all selected pools. Throws InputError if the selected tiers include none of the
/// test's pools, or include none that can run the PTX for a `force_jit` test.
void add_test(std::vector<JobSpec>& jobs, const Entry& entry, const Test& test, const Selection& selection) {
  const std::size_t before = jobs.size();
  for (const Pool& pool : test.pools) {
    if (is_selected(pool.tiers, selection) && (!selection.no_gpu || pool.gpus.is_none())) {
      add_cells(jobs, entry, test, pool, selection);
    }
  }
  if (selection.no_gpu) {
    return;
  }
  const auto cells = std::span(jobs).subspan(before);
  const auto can_run_ptx = [&](const Pool& pool) { return !jit_capabilities(entry, pool).empty(); };
  const bool lacks_jit_cell =
      test.force_jit && std::ranges::any_of(test.pools, can_run_ptx) &&
      std::ranges::none_of(cells, [](const JobSpec& job) { return job.cell.force_jit; });
  if (cells.empty() || lacks_jit_cell) {
    throw InputError(
        formatted("the test on line {} of {} has no pool {}in the chosen tiers", test.line, entry.id,
                  cells.empty() ? "" : "for 'force_jit' "),
        "select the tier of one of its pools with --tier, or add that tier to the test's 'tiers'");
  }
}

/// Returns the keys of the builds that a job of `entry` needs directly.
Strings needs_of(const JobSpec& job, const Entry& entry, const Matrix& matrix) {
  if (job.kind == JobKind::cell && entry.has_build) {
    return {entry.id};
  }
  Strings keys;
  for (const std::size_t needed : entry.needed_entries) {
    keys.push_back(matrix.entries[needed].id);
  }
  return keys;
}

/// Returns the size of the variables of `--env`. Throws InputError if one has a name that `env` may not have.
std::size_t check_run_env(const Environment& env) {
  constexpr std::size_t max_run_env_bytes = 100'000;
  std::size_t bytes = 0;
  for (const auto& [name, value] : env) {
    require_variable_name(name, 0);
    if (value.contains('\0')) {
      throw InputError(formatted("the value of the variable {} has a zero byte", name));
    }
    bytes += sizeof(Environment::value_type) + name.size() + value.size();
  }
  if (bytes > max_run_env_bytes) {
    throw InputError("the variables of --env are larger than the limit of " + format_size(max_run_env_bytes),
                     "put long values into files in your source tree");
  }
  return bytes;
}

/// Adds the variables of `--env` to a job of `entry`.
void add_run_env(JobSpec& job, const Entry& entry, const Environment& env) {
  if (env.empty()) {
    return;
  }
  for (const std::string& name : generated_variables(entry, job.vars)) {
    if (env.contains(name)) {
      throw InputError(formatted("--env sets {}, which gpumatrix already sets from 'archs' or 'vars'", name),
                       "change the value in the matrix");
    }
  }
  for (const auto& [name, value] : env) {
    job.env[name] = value;
  }
}

/// Sets JobSpec::reads_run_variables. Each script is searched only once, because many jobs share it.
void mark_readers_of_run_variables(std::vector<JobSpec>& jobs) {
  std::map<const void*, bool> results;
  for (JobSpec& job : jobs) {
    const auto [result, is_new] = results.try_emplace(job.script.run.identity());
    if (is_new) {
      result->second = std::ranges::any_of(
          Strings{"COMMIT", "BRANCH", "TAG", "TIERS", "RUN"},
          [&](const std::string& name) { return job.script.run.text().contains("GPUMATRIX_" + name); });
    }
    job.reads_run_variables = result->second;
  }
}

}  // namespace

std::vector<JobSpec> plan_run(const Matrix& matrix, const Selection& selection) {
  const std::size_t env_bytes = check_run_env(selection.env);
  const std::vector<std::size_t> selected = select_entries(matrix, selection);
  std::vector<JobSpec> jobs;
  for (const std::size_t index : with_needed_entries(matrix.entries, selected)) {
    const Entry& entry = matrix.entries[index];
    const std::size_t first_job = jobs.size();
    if (entry.has_build) {
      jobs.push_back(build_spec(entry, selection));
    }
    for (const Test& test : entry.tests) {
      if (std::ranges::binary_search(selected, index) && is_selected(test.tiers, selection)) {
        add_test(jobs, entry, test, selection);
      }
    }
    if (jobs.size() * env_bytes > max_settings_bytes) {
      throw InputError("each job has a copy of the variables of --env, and they add up to more than " +
                           format_size(max_settings_bytes),
                       "put long values into files in your source tree");
    }
    for (JobSpec& job : std::span(jobs).subspan(first_job)) {
      job.needs = needs_of(job, entry, matrix);
      job.strict = matrix.strict || selection.strict;
      job.git = matrix.git;
      add_run_env(job, entry, selection.env);
    }
  }
  if (jobs.empty()) {
    throw InputError(
        "the chosen entries have no build, and none of their tests is chosen, so this run would have no "
        "jobs");
  }
  mark_readers_of_run_variables(jobs);
  return jobs;
}

}  // namespace gpumatrix
