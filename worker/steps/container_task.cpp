#include "worker/steps/container_task.hpp"

#include <sys/file.h>

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "worker/container/host_files.hpp"
#include "worker/gpu/device_nodes.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/guest.hpp"
#include "worker/steps/job_ended.hpp"

namespace gpumatrix::worker {
namespace {

/// For pruning and the audit, beside the script's own limit.
constexpr Duration other_steps_limit = std::chrono::hours(2);

}  // namespace

Containers::Containers(const EngineOptions& options, fs::path folder)
    : engine_(options), folder_(std::move(folder)) {
  if (!engine_.name().empty()) {
    engine_.remove_leftovers(folder_.parent_path());
  }
}

TaskResult Containers::do_task(const TaskOrder& order, const std::string& image, const Enclosure& enclosure,
                               const OutputHandler& on_output, const std::stop_token& stop) {
  const fs::path program = folder_ / "program";
  std::call_once(program_copied_, [&] { copy_own_program(program); });
  const fs::path& folder = enclosure.outside();
  const Assignment& assignment = order.assignment;
  write_file(folder / guest::order_file, encode_json(order));
  File wanted = File::create(folder / guest::wanted_file);
  wanted.try_lock();
  const std::stop_callback on_stop(stop, [&] { ::flock(wanted.descriptor(), LOCK_UN); });
  Container container{.owner = folder_,
                      .image = image,
                      .command = program_in_container().command({guest::argument}),
                      .volumes = assignment.gpus.empty() ? Strings() : driver_volumes(),
                      .devices = device_nodes_for(assignment.gpus),
                      .identity = enclosure.hand_to_job_user(),
                      .time_limit = assignment.spec.script.timeout + other_steps_limit};
  container.volumes.push_back(formatted("{}:{}", folder.string(), enclosure.inside().string()));
  container.volumes.push_back(formatted("{}:{}:ro", program.string(), program_mount));
  const Captured run = engine_.run(container, on_output, stop);
  if (!run.exit.succeeded() || !fs::is_regular_file(fs::symlink_status(folder / guest::result_file))) {
    throw JobEnded(JobState::errored, reason::image, formatted("its container failed: {}", run.complaint()));
  }
  TaskResult result{
      decode_json<AttemptResult>(read_file(folder / guest::result_file, guest::max_message_bytes))};
  // The guest is within the job's reach, so it is not taken at its word about files or GPUs.
  result.quarantined.clear();
  result.build_key.reset();
  if (!std::exchange(result.artifacts, {}).empty() && !order.reuse) {
    take_source_back(enclosure);
    for (const std::string& path : find_artifacts(assignment.spec.build.artifacts, enclosure.source())) {
      result.artifacts.push_back({.path = path});
    }
  }
  return result;
}

}  // namespace gpumatrix::worker
