#pragma once

#include "worker/container/engine.hpp"
#include "worker/steps/task.hpp"

namespace gpumatrix::worker {

/// Has tasks done by guests in containers. Safe from any thread.
class Containers {
public:
  /// `folder` is the worker's own. Throws InputError if an engine that was named does not work.
  Containers(const EngineOptions& options, fs::path folder);

  [[nodiscard]] const Engine& engine() const { return engine_; }

  /// `image` is an id. Throws JobEnded if the container does not give a result.
  TaskResult do_task(const TaskOrder& order, const std::string& image, const Enclosure& enclosure,
                     const OutputHandler& on_output, const std::stop_token& stop);

private:
  Engine engine_;
  fs::path folder_;
  std::once_flag program_copied_;
};

}  // namespace gpumatrix::worker
