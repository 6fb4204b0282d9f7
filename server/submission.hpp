#pragma once

#include "server/config.hpp"
#include "server/store/store.hpp"

namespace gpumatrix::server {

struct Submission {
  NewRun run;
  /// The matrix's warnings, and the errors that were forced.
  std::vector<Finding> findings;
};

/// Checks a request, its matrix and its source, and plans its jobs. Throws Refusal or InputError.
Submission plan_submission(const RunRequest& request, Store& store, const Config& config);

/// The latest revision, unless one is given. Throws Refusal.
MatrixView find_matrix(Store& store, const std::string& name, std::optional<std::int64_t> revision);

/// Stores a revision, and returns it with its findings. Throws Refusal if the file's meaning is unclear.
MatrixView save_matrix(const std::string& name, std::string_view bytes, Store& store, const Config& config,
                       Time now);

/// Throws InputError unless `text` is one short line of printable text.
void require_label(std::string_view what, const std::string& text);

/// Throws InputError unless `commit` is a full git object name.
void require_commit_name(const std::string& commit);

}  // namespace gpumatrix::server
