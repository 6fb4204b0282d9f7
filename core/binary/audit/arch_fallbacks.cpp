#include "core/binary/audit/arch_fallbacks.hpp"

namespace gpumatrix {
namespace {

/// Returns the distinct lists of cubins and PTX that a binary's fatbins have.
std::vector<std::vector<Image>> distinct_code(const Binary& binary) {
  std::vector<std::vector<Image>> lists;
  for (const Fatbin& fatbin : binary.fatbins()) {
    add_unique(lists, fatbin.code());
  }
  return lists;
}

/// Returns the archs that the driver would load in place of `dropped`, or nothing if it does not load that.
std::optional<Strings> find_replacements(const std::vector<std::vector<Image>>& lists, const Target& dropped,
                                         const Device& device) {
  std::optional<Strings> replacements;
  for (std::vector<Image> images : lists) {
    if (choose_target(images, device) != dropped) {
      continue;
    }
    if (!replacements) {
      replacements.emplace();
    }
    std::erase_if(images, [&](const Image& image) { return image.target() == dropped; });
    if (const std::optional<Target> next = choose_target(images, device)) {
      add_unique(*replacements, next->text());
    }
  }
  return replacements;
}

}  // namespace

void add_arch_fallbacks(FileAudit& audit, Binary& binary, const AuditPolicy& policy) {
  const std::vector<std::vector<Image>> lists = distinct_code(binary);
  for (ArchShare& share : audit.contents.archs) {
    const std::optional<Target> target = Target::parse(share.arch);
    if (!target || !audit.has_device_code) {
      continue;
    }
    std::vector<ArchFallback> fallbacks;
    std::optional<Binary> reduced;
    for (const FileAudit::Result& result : audit.results) {
      const bool runs = can_run(result.target.outcome) || result.target.outcome == Outcome::partial;
      const auto replacements = runs ? find_replacements(lists, *target, result.device) : std::nullopt;
      if (!replacements) {
        continue;
      }
      if (!reduced) {
        reduced = binary.without(*target);
      }
      const Outcome outcome = audit_on_device(*reduced, result.device, policy).target.outcome;
      fallbacks.push_back({.gpu = result.device.name(), .archs = *replacements, .outcome = outcome});
    }
    share.fallbacks = std::move(fallbacks);
  }
}

}  // namespace gpumatrix
