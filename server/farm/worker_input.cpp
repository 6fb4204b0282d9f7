#include "server/farm/worker_input.hpp"

#include <set>

#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"
#include "server/farm/labels.hpp"

namespace gpumatrix::server {
namespace {

constexpr std::size_t max_name_bytes = 300;
/// The limit for a sentence, a path or a kernel's name.
constexpr std::size_t max_line_bytes = 4096;
constexpr std::size_t max_detail_bytes = 16'000;
constexpr std::size_t max_notes = 100;
constexpr std::size_t max_labels = 100;
constexpr std::size_t max_cases = 10'000;
constexpr std::size_t max_files = 50'000;
constexpr Duration max_case_time = std::chrono::years(100);

void shorten(std::string& text, std::size_t limit) {
  if (text.size() > limit) {
    text = printable(text.substr(0, limit)) + " [cut]";
  }
}

template <class Item>
void keep_first(std::vector<Item>& items, std::size_t limit) {
  if (items.size() > limit) {
    items.resize(limit);
  }
}

void shorten_all(Strings& texts, std::size_t max_count) {
  keep_first(texts, max_count);
  for (std::string& text : texts) {
    shorten(text, max_line_bytes);
  }
}

void shorten_report(TargetReport& report) {
  shorten(report.gpu, max_name_bytes);
  shorten(report.reason, max_line_bytes);
}

void shorten_audit(AuditReport& audit) {
  shorten_all(audit.problems, max_files);
  std::ranges::for_each(audit.reach, shorten_report);
  for (FileReport& file : audit.files) {
    shorten(file.path, max_line_bytes);
    shorten(file.one_of, max_line_bytes);
    shorten(file.alternative, max_line_bytes);
    shorten_all(file.notes, max_notes);
    // A build's kernels are stored in its inventory instead.
    file.kernels.clear();
    file.ptx_kernels.clear();
    std::ranges::for_each(file.targets, shorten_report);
  }
  // Only `gpumatrix audit` reports packages.
  audit.packages.clear();
  keep_first(audit.findings, max_files);
  for (AuditFinding& finding : audit.findings) {
    for (std::string* text : {&finding.code, &finding.path, &finding.message, &finding.fix}) {
      shorten(*text, max_line_bytes);
    }
    if (std::optional<std::string>& gpu = finding.gpu) {
      shorten(*gpu, max_name_bytes);
    }
  }
}

void shorten_facts(AttemptFacts& facts) {
  for (std::string* name : {&facts.nvcc, &facts.host_compiler, &facts.image}) {
    shorten(*name, max_name_bytes);
  }
  shorten(facts.trace_note, max_detail_bytes);
  shorten_all(facts.warnings, max_notes);
  shorten_all(facts.links, max_files);
  shorten_all(facts.not_inspected, max_notes);
  // Ignore the worker's values for the fields that the server computes in judge_result().
  facts.unconfirmed_launches.clear();
  if (facts.shard) {
    facts.shard = ShardFacts{.listed = facts.shard->listed, .reported = facts.shard->reported};
  }
  keep_first(facts.pruned, max_files);
  for (PrunedFile& pruned : facts.pruned) {
    shorten(pruned.file, max_line_bytes);
  }
  keep_first(facts.toolkit_fatbins, max_files);
  for (FatbinRange& range : facts.toolkit_fatbins) {
    shorten(range.path, max_line_bytes);
  }
  if (facts.peak_memory_bytes.value_or(0) < 0 || facts.cpu_time.value_or(Duration(0)) < Duration(0)) {
    facts.peak_memory_bytes.reset();
    facts.cpu_time.reset();
  }
  if (facts.error_line && facts.error_line->number < 1) {
    facts.error_line.reset();
  }
  if (facts.error_line) {
    shorten(facts.error_line->text, max_name_bytes);
  }
  if (facts.prediction) {
    shorten_report(*facts.prediction);
  }
}

}  // namespace

void check_worker_info(const WorkerInfo& info) {
  require_label("a worker's name", info.name);
  require_label("a worker's version", info.version);
  require_label("a worker's container engine", info.containers);
  if (info.slots < 0 || info.slots > max_worker_slots) {
    throw InputError(
        formatted("a worker must have from 0 to {} build slots, not {}", max_worker_slots, info.slots));
  }
  if (info.resources.cpus < 0 || info.resources.memory_bytes < 0) {
    throw InputError("a worker cannot have a negative number of CPUs or amount of memory");
  }
  if (info.labels.size() > max_labels || !std::ranges::all_of(info.labels, is_plain_name)) {
    throw InputError(
        formatted("a worker can have at most {} labels, each of up to 100 letters, digits, '.', '_' and '-'",
                  max_labels));
  }
  if (info.gpus.size() > max_worker_gpus) {
    throw InputError(formatted("a worker can offer at most {} GPUs", max_worker_gpus));
  }
  std::set<std::string> uuids;
  for (const Gpu& gpu : info.gpus) {
    if (gpu.uuid.empty() || !uuids.insert(gpu.uuid).second) {
      throw InputError("each of a worker's GPUs must have a unique UUID");
    }
    require_label("a GPU's UUID", gpu.uuid);
    require_label("a GPU's model", gpu.model);
    if (gpu.memory_bytes < 0 || gpu.driver_library.size() > max_line_bytes) {
      throw InputError(formatted(
          "GPU {} has a negative memory size, or the path of its driver library is too long", gpu.uuid));
    }
  }
}

AttemptResult truncate_to_limits(AttemptResult result) {
  shorten(result.reason, max_name_bytes);
  shorten(result.detail, max_detail_bytes);
  shorten_facts(result);
  if (result.audit) {
    shorten_audit(*result.audit);
  }
  keep_first(result.cases, max_cases);
  for (TestCase& test : result.cases) {
    shorten(test.suite, max_line_bytes);
    shorten(test.name, max_line_bytes);
    shorten(test.message, max_detail_bytes);
    test.time = std::clamp<Duration>(test.time, Duration(0), max_case_time);
  }
  for (LaunchedKernel& kernel : result.kernels) {
    shorten(kernel.name, max_line_bytes);
    shorten(kernel.demangled, max_line_bytes);
  }
  result.quarantined = truncate_to_limits(std::move(result.quarantined));
  return result;
}

std::vector<Quarantine> truncate_to_limits(std::vector<Quarantine> quarantined) {
  keep_first(quarantined, max_worker_gpus);
  for (Quarantine& gpu : quarantined) {
    shorten(gpu.uuid, max_name_bytes);
    shorten(gpu.reason, max_line_bytes);
  }
  return quarantined;
}

}  // namespace gpumatrix::server
