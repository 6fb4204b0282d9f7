#pragma once

#include "server/store/store.hpp"

// Connects the results of a test job to its other shards, its earlier attempts and the history of its cases.

namespace gpumatrix::server {

/// Returns how long the cases of a test took together in recent runs.
Duration total_case_time(const std::string& project, const JobSpec& spec, Tables& tables);

/// Adds the plans of the run's sharded tests.
void add_shard_plans(NewRun& run, Tables& tables);

/// Returns the cases that a retry of the job does not have to run again. That is none unless the job has a
/// runner, and its last failure is explained by failed cases.
std::vector<TestCase> cases_to_carry_over(const JobRecord& job, Tables& tables);

/// True if one of the attempts may have failed because it shared its GPU. The job then gets whole GPUs.
bool must_run_alone(const std::vector<AttemptRecord>& attempts);

/// Returns a worker's result as the server stores it. Like judge_result(), but also takes the job's earlier
/// attempts and its other shards into account.
AttemptResult judge_with_related_results(const JobRecord& job, AttemptResult result, Tables& tables);

/// Stores the cases of one attempt, and adds them to their history.
void record_cases(const JobRecord& job, AttemptId attempt, const std::vector<TestCase>& cases,
                  Tables& tables);

/// Moves the reports that earlier releases stored into the history of their cases.
void migrate_test_reports(Store& store);

}  // namespace gpumatrix::server
