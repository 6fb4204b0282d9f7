#include "worker/steps/job.hpp"

#include <ranges>

#include "core/protocol/needs.hpp"
#include "core/text/format.hpp"
#include "worker/steps/job_ended.hpp"
#include "worker/steps/job_in_hand.hpp"
#include "worker/steps/log_stream.hpp"
#include "worker/steps/outcome.hpp"
#include "worker/steps/source.hpp"

namespace gpumatrix::worker {
namespace {

TaskOrder order_for(const Assignment& assignment, const Workshop& workshop) {
  TaskOrder order{.assignment = assignment, .secrets = workshop.secrets, .gpus = workshop.info.gpus};
  JobSpec& spec = order.assignment.spec;
  std::erase_if(order.secrets, [&](const auto& secret) { return !contains(spec.secrets, secret.first); });
  // Of the worker's environment, a container gets these alone.
  if (!spec.image.empty()) {
    spec.env.insert(workshop.passed.begin(), workshop.passed.end());
  }
  return order;
}

Masker masker_for(const Secrets& secrets) {
  const auto values = std::views::values(secrets);
  return Masker({values.begin(), values.end()});
}

}  // namespace

JobInHand::JobInHand(const Workshop& workshop, const Assignment& assignment, AttemptLink& link,
                     const fs::path& folder, std::stop_token stop)
    : workshop_(workshop),
      assignment_(assignment),
      spec_(assignment.spec),
      order_(order_for(assignment, workshop)),
      link_(link),
      folder_(folder),
      enclosure_(workshop.sandbox, folder, !spec_.image.empty()),
      source_(enclosure_.source()),
      masker_(masker_for(order_.secrets)),
      stop_(std::move(stop)) {}

AttemptResult JobInHand::run() {
  try {
    spec_.kind == JobKind::build ? build() : test();
  } catch (const JobEnded& ended) {
    static_cast<Status&>(result_) = ended.status();
  }
  // A build's RUNPATH points here, and its cells must not find what they would miss on another machine.
  std::error_code absent;
  fs::rename(source_, folder_ / "ended", absent);
  // A step that was cut short may look like a failure, and must not be reported as one.
  require_not_stopped();
  // These quote names that the job chose.
  result_.detail = masker_.mask(result_.detail);
  result_.host_compiler = masker_.mask(result_.host_compiler);
  result_.image = image_;
  return std::move(static_cast<AttemptResult&>(result_));
}

void JobInHand::require_not_stopped() const {
  if (stop_.stop_requested()) {
    throw net::Interrupted();
  }
}

void JobInHand::get_tools() {
  const Needs needs = needs_of(assignment_);
  if (const Lack lack = find_lack(needs, workshop_.info); lack != Lack::nothing) {
    throw std::runtime_error("this worker was given a job that it cannot do: " + describe_lack(needs, lack));
  }
  try {
    if (needs.container) {
      image_ = workshop_.containers.engine().fetch(spec_.image, stop_);
    } else if (const auto tools = workshop_.toolbox.choose(assignment_, stop_)) {
      tools_ = *tools;
      if (spec_.kind == JobKind::build) {
        workshop_.toolbox.require_unchanged(tools_);
      }
    } else {
      throw std::runtime_error("the toolkit that was installed accepts no such host compiler");
    }
  } catch (const std::runtime_error& error) {
    throw JobEnded(JobState::errored, needs.container ? reason::image : reason::toolkit, error.what());
  }
}

std::string JobInHand::run_task() {
  LogStream log(workshop_.clients, assignment_.attempt, folder_ / "log", masker_, stop_);
  const OutputHandler on_output = [&](std::string_view bytes) { log.write(bytes); };
  if (order_.reuse) {
    log.write(formatted("[gpumatrix: this is the same build as job {}, so its artifacts are reused]\n",
                        order_.reuse->reused_from.value_or(0)));
  }
  try {
    result_ = image_.empty() ? do_task(order_,
                                       {.enclosure = enclosure_,
                                        .tools = tools_,
                                        .libraries = workshop_.toolbox.libraries(),
                                        .inherited = workshop_.inherited,
                                        .on_output = on_output,
                                        .files = &workshop_.files,
                                        .compile_cache = compile_cache_},
                                       stop_)
                             : workshop_.containers.do_task(order_, image_, enclosure_, on_output, stop_);
  } catch (const std::runtime_error&) {
    // The sandbox's own complaint is in it.
    log.finish();
    throw;
  }
  require_not_stopped();
  log.finish();
  return log.excerpt();
}

void JobInHand::require_room_was_left(std::string_view output) const {
  if (result_.state == JobState::failed && shows_full_disk(output, free_bytes(folder_))) {
    throw JobEnded(JobState::errored, reason::disk_full,
                   "the disk of the work folder on " + workshop_.info.name + " is full");
  }
}

std::string JobInHand::get_tools_and_source() {
  get_tools();
  return fetch_source(assignment_.source, link_, workshop_.files, source_, workshop_.sandbox, stop_);
}

AttemptResult do_job(const Workshop& workshop, const Assignment& assignment, AttemptLink& link,
                     const fs::path& folder, const std::stop_token& stop) {
  return JobInHand(workshop, assignment, link, folder, stop).run();
}

}  // namespace gpumatrix::worker
