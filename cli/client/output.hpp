#pragma once

#include "cli/render/annotations.hpp"
#include "cli/support/command.hpp"
#include "net/api_client.hpp"

namespace gpumatrix::cli {

struct OutputFlags {
  bool json = false;
  std::string junit;
  std::string summary;
  std::string annotations;

  void declare(Command& command);
  /// Before anything that can fail, so that an old report cannot pass for new, and a bad path is found before
  /// the run.
  void empty_reports() const;
  [[nodiscard]] bool names_a_file() const {
    return !junit.empty() || !summary.empty() || !annotations.empty();
  }
};

/// Gives a run's result in each form that is asked for.
class Output {
public:
  /// `matrix` and `server_url` may be empty.
  Output(OutputFlags flags, const fs::path& matrix, std::string server_url);

  Annotations& annotations() { return annotations_; }

  /// Returns the exit code of its verdict. A run that has none yet is not a pass.
  ExitCode print(net::ApiClient& client, const RunView& run);
  /// For a run that is not waited for.
  void print_id(const RunView& run) const;

private:
  OutputFlags flags_;
  std::string server_url_;
  Annotations annotations_;
};

}  // namespace gpumatrix::cli
