#include "core/binary/gate.hpp"
#include "core/text/format.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/steps/job_in_hand.hpp"
#include "worker/steps/outcome.hpp"
#include "worker/steps/test_report.hpp"

namespace gpumatrix::worker {
namespace {

/// A cell whose inputs take longer than this lends its GPUs. For less, two jobs on one card would be the
/// greater loss.
constexpr Duration fetch_patience = std::chrono::seconds(1);

}  // namespace

Strings JobInHand::fetch_inputs() {
  const std::jthread lender([this](const std::stop_token& fetched) {
    net::pause_for(fetch_patience, fetched);
    if (!fetched.stop_requested()) {
      workshop_.set_fetching(assignment_.attempt, true);
      while (!fetched.stop_requested()) {
        net::pause_for(std::chrono::hours(1), fetched);
      }
      workshop_.set_fetching(assignment_.attempt, false);
    }
  });
  get_tools_and_source();
  Strings paths;
  for (const Artifact& artifact : assignment_.inputs) {
    link_.download(artifact, source_, workshop_.files);
    paths.push_back(artifact.path);
  }
  return paths;
}

void JobInHand::test() {
  const Strings paths = fetch_inputs();
  const Gpu& gpu = assignment_.gpus.at(0);
  const Device device{.capability = gpu.capability, .driver = gpu.driver, .force_jit = spec_.cell.force_jit};
  const auto prediction = paths.empty() ? std::nullopt : std::optional(predict(source_, paths, device));
  const bool has_no_runtime = tools_.toolkit == nullptr && image_.empty();
  const auto needs_runtime =
      has_no_runtime ? first_to_load_toolkit_libraries(assignment_.inputs, source_) : std::nullopt;
  run_on_gpus(prediction);
  if (needs_runtime) {
    result_.warnings.push_back(
        formatted("'{}' loads CUDA's shared libraries, and this machine has no CUDA {}; to test with that "
                  "very runtime, name it in the test's 'cuda'",
                  *needs_runtime, spec_.cuda.text()));
  }
}

void JobInHand::run_on_gpus(const std::optional<TargetReport>& prediction) {
  const std::string& report = spec_.cell.junit;
  if (!report.empty()) {
    remove_reports(report, source_);
  }
  const GpuLocks::Hold hold(workshop_.gpu_locks, assignment_.gpus, stop_);
  require_not_stopped();
  // One may have fallen sick while the assignment was on its way.
  if (workshop_.health.quarantined_among(assignment_.gpus).empty()) {
    const std::string output = run_task();
    result_.prediction = prediction;
    judge_cell_output(result_, output, assignment_,
                      job_targets(spec_, toolkit_facts(spec_.cuda), order_.gpus));
    if (!report.empty()) {
      take_source_back(enclosure_);
      judge_reports(result_, report, source_, masker_);
    }
    require_room_was_left(output);
    result_.disagrees = contradicts_prediction(result_);
    if (result_.state != JobState::passed || result_.stuck) {
      workshop_.health.probe(assignment_.gpus, stop_);
    }
  }
  if (result_.state != JobState::passed) {
    record_sick_gpus(result_, workshop_.health.quarantined_among(assignment_.gpus));
  }
}

}  // namespace gpumatrix::worker
