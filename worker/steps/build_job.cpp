#include "core/files/scratch.hpp"
#include "core/text/format.hpp"
#include "worker/steps/artifacts.hpp"
#include "worker/steps/build_key.hpp"
#include "worker/steps/job_ended.hpp"
#include "worker/steps/job_environment.hpp"
#include "worker/steps/job_in_hand.hpp"
#include "worker/steps/outcome.hpp"

namespace gpumatrix::worker {
namespace {

constexpr Duration first_build_pause{20};
constexpr Duration longest_build_pause{1000};

}  // namespace

Digest JobInHand::key_of(const std::string& source_id, const Strings& files, const std::string& tools) {
  const ToolkitFacts facts = tools_.toolkit != nullptr ? tools_.toolkit->facts : toolkit_facts(spec_.cuda);
  return build_key(order_, {.source_id = source_id,
                            .source = source_,
                            .source_files = files,
                            .tools = tools,
                            .targets = job_targets(spec_, facts, order_.gpus),
                            .inherited = image_.empty() ? workshop_.inherited : Environment(),
                            .isolation = image_.empty() ? join(workshop_.info.isolation, " ")
                                                        : workshop_.containers.engine().settings()});
}

std::optional<EarlierBuild> JobInHand::find_earlier_build(const Digest& key) {
  for (Duration pause = first_build_pause;; pause = std::min(pause * 2, longest_build_pause)) {
    if (BuildOffer offer = link_.ask_for_build(key); !offer.wait_for) {
      return std::move(offer.reuse);
    }
    net::pause_for(pause, stop_);
  }
}

void JobInHand::build() {
  const std::string source_id = get_tools_and_source();
  const Strings files = files_below(source_);
  const std::string tools = image_.empty() ? workshop_.toolbox.fingerprint(tools_, spec_.platform) : image_;
  // Also without the cache, since this build's result then makes the server forget the earlier one.
  const Digest key = key_of(source_id, files, tools);
  order_.reuse = spec_.build.cache ? find_earlier_build(key) : std::nullopt;
  if (image_.empty() && !order_.reuse) {
    compile_cache_ = workshop_.compile_caches.open_to(assignment_, tools, files, enclosure_);
  }
  order_.reuse ? audit_again(*order_.reuse) : build_anew();
  result_.build_key = key;
}

void JobInHand::audit_again(const EarlierBuild& earlier) {
  // A link in the source could stand where the build had put a folder.
  remove_tree(source_);
  fs::create_directory(source_);
  for (const Artifact& artifact : earlier.artifacts) {
    link_.download(artifact, source_, workshop_.files);
  }
  run_task();
  result_.artifacts = leaves_artifacts(result_) ? earlier.artifacts : std::vector<Artifact>();
}

void JobInHand::build_anew() {
  const std::string output = run_task();
  // These two excuse a script's failure, and never an audit's.
  if (result_.exit_code != 0) {
    require_room_was_left(output);
    if (tools_.host != nullptr && !tools_.host->links && shows_missing_cross_libraries(output)) {
      throw JobEnded(JobState::not_run, reason::cannot_link,
                     formatted("the build links, and this worker's toolkit has no libraries for {}",
                               name_of(spec_.platform)));
    }
  }
  upload_artifacts(result_.artifacts, source_, link_, workshop_.files);
}

}  // namespace gpumatrix::worker
