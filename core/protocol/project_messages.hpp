#pragma once

#include "core/protocol/client_messages.hpp"

// Messages about projects and their use of the farm. Each member's name is also the name of its JSON field.

namespace gpumatrix {

/// A project, with the settings that the server's config gives it. An empty setting imposes no limit.
struct ProjectView {
  std::string name;
  /// "public" if anyone can read the project without a token, and otherwise "private".
  std::string visibility;
  std::optional<int> max_priority;
  Strings pools;
  Strings repositories;
  std::optional<int> max_gpus;
  /// The number of GPUs that the project's jobs hold now.
  int busy_gpus = 0;
};

/// The use of the farm by one group of attempts. `day`, `project` and `pool` are set only if the attempts are
/// grouped by them.
struct UsageRow {
  /// A day in UTC, such as "2026-03-01".
  std::optional<std::string> day;
  std::optional<std::string> project;
  /// The pool's name in the matrix. It is an empty string for builds.
  std::optional<std::string> pool;
  /// The number of attempts that started, and how long they had waited for a worker in total.
  std::int64_t attempts = 0;
  Duration queue_time{0};
  /// How long the attempts held GPUs, added up over the GPUs. Attempts that share a GPU split its time.
  Duration gpu_time{0};
};

}  // namespace gpumatrix
