#include "core/binary/audit/file_audit.hpp"

#include <elf.h>

#include <set>

#include "core/binary/audit/load_checks.hpp"
#include "core/binary/nvidia_libraries.hpp"
#include "core/cuda/toolkit_facts.hpp"
#include "core/text/format.hpp"
#include "core/text/units.hpp"

namespace gpumatrix {
namespace {

/// Host code reaches its data through 32-bit offsets, which must span the device code in between, so a file
/// with more than about 2 GB of it does not link. The audit warns at 80% of that.
constexpr std::int64_t link_limit_warning_bytes = 1'600'000'000;

std::string machine_name(std::uint16_t machine) {
  if (machine == EM_X86_64) {
    return "x86_64";
  }
  return machine == EM_AARCH64 ? "aarch64" : formatted("machine {}", machine);
}

/// Returns the number and total size of the images (cubins and PTX) for each arch. Images that no driver can
/// load, such as LTO-IR, are listed last.
std::vector<ArchShare> arch_shares(const Binary& binary) {
  std::map<std::tuple<bool, std::optional<CodeKind>, Arch, std::string_view>, ArchShare> shares;
  for (const Fatbin& fatbin : binary.fatbins()) {
    for (const StoredImage& image : fatbin.images) {
      const Image code = image.code.value_or(Image());
      ArchShare& share = shares[{!image.code, code.kind, code.arch, image.label}];
      share.arch = image.label;
      ++share.images;
      share.bytes += static_cast<std::int64_t>(image.stored_bytes);
    }
  }
  std::vector<ArchShare> ordered;
  std::ranges::transform(shares, std::back_inserter(ordered), [](const auto& share) { return share.second; });
  return ordered;
}

bool has_unknown_ptx(const Binary& binary) {
  return std::ranges::any_of(binary.fatbins(), [](const Fatbin& fatbin) {
    return std::ranges::any_of(fatbin.code(), [](const Image& image) {
      return image.kind == CodeKind::ptx && !ptx_support(image.ptx).known;
    });
  });
}

FileFinding unknown_ptx_finding(const std::string& path) {
  const ToolkitFacts& newest = known_toolkits().back();
  return {.severity = AuditSeverity::warning,
          .code = audit_code::unknown_ptx,
          .path = path,
          .predicate = formatted(
              "has PTX from a release after CUDA {}, the newest that this gpumatrix knows; assuming "
              "that any driver after {} can compile it",
              newest.release.text(), newest.bundled_driver.text())};
}

std::optional<FileFinding> check_link_limit(const FileReport& file) {
  std::int64_t bytes = 0;
  for (const ArchShare& share : file.archs) {
    bytes += share.bytes;
  }
  if (bytes < link_limit_warning_bytes) {
    return std::nullopt;
  }
  return FileFinding{.severity = AuditSeverity::warning,
                     .code = audit_code::near_link_limit,
                     .path = file.path,
                     .predicate = formatted("has {} of device code", format_size(bytes)),
                     .detail = "linking fails with 'relocation truncated to fit' at about 2 GB",
                     .fix =
                         "build for fewer archs (see 'gpumatrix archs'), compress the code with "
                         "-Xfatbin=-compress-all, or split the library"};
}

/// Returns the fatbins that have code for the largest number of major archs.
std::vector<const Fatbin*> find_widest_fatbins(const Binary& binary) {
  std::vector<const Fatbin*> widest;
  std::size_t widest_count = 1;
  for (const Fatbin& fatbin : binary.fatbins()) {
    std::set<int> majors;
    for (const StoredImage& image : fatbin.images) {
      if (image.code && !fatbin.is_embedded()) {
        majors.insert(image.code->arch.capability.major);
      }
    }
    if (majors.size() > widest_count) {
      widest.clear();
      widest_count = majors.size();
    }
    const auto has_same_images = [&](const Fatbin* other) {
      return std::ranges::equal(other->images, fatbin.images, {}, &StoredImage::code, &StoredImage::code);
    };
    if (majors.size() == widest_count && std::ranges::none_of(widest, has_same_images)) {
      widest.push_back(&fatbin);
    }
  }
  return widest;
}

/// Extends a policy for one of NVIDIA's libraries on one device. Such a library has general fatbins for all
/// the GPUs that it supports, and many more that are tuned for a single arch and are used only there. So the
/// library is as good as its widest fatbins are. A fatbin that pruning emptied, or that needs a newer driver,
/// still counts.
AuditPolicy policy_for_nvidia_library(AuditPolicy policy, const Binary& binary,
                                      std::span<const Fatbin* const> widest, Device device) {
  device.is_windows = binary.is_windows();
  Outcome general = Outcome::fails;
  for (const Fatbin* fatbin : widest) {
    general = std::min(general, fatbin->compatibility_with(device).outcome);
  }
  policy.embedded_is_advisory = true;
  policy.exemption = [&binary, general, other = std::move(policy.exemption)](
                         std::size_t fatbin, const Device& checked, const Compatibility& result) {
    const bool has_own_cubin = result.chosen && result.chosen->kind == CodeKind::cubin;
    const bool is_for_other_gpus = !binary.fatbins()[fatbin].images.empty() && !has_own_cubin;
    return (is_for_other_gpus && can_run(general) && general < result.outcome) ||
           (other && other(fatbin, checked, result));
  };
  return policy;
}

}  // namespace

FileReport FileAudit::report() const {
  FileReport report = contents;
  std::ranges::transform(results, std::back_inserter(report.targets), &DeviceResult::target);
  return report;
}

std::vector<FileFinding> FileAudit::relevant_findings() const {
  std::vector<FileFinding> relevant = findings;
  std::erase_if(relevant, [&](const FileFinding& finding) {
    return std::ranges::any_of(
        results, [&](const Result& result) { return result.is_ignored && finding.device == result.device; });
  });
  return relevant;
}

bool is_made_by_nvidia(const std::string& path, const Binary& binary) {
  const std::string file_name = base_name(path);
  // Anyone might give a library the name of this part of CUPTI. NVIDIA's has only embedded code.
  if (file_name == "libcheckpoint.so") {
    return std::ranges::all_of(binary.fatbins(), &Fatbin::is_embedded);
  }
  return is_nvidia_library(file_name) || is_nvidia_library(binary.linkage().soname);
}

FileAudit audit_file(const std::string& name, Binary& binary, const std::vector<Device>& devices,
                     const AuditPolicy& policy) {
  FileAudit audit{.contents = FileReport{.path = name,
                                         .host = join(binary.machines(), " and ", machine_name),
                                         .fatbins = std::ssize(binary.fatbins()),
                                         .archs = arch_shares(binary),
                                         .notes = binary.notes(),
                                         .bytes = static_cast<std::int64_t>(binary.size())},
                  .findings = check_loading(name, binary.linkage()),
                  .device_link = binary.device_link(),
                  .has_device_code = !binary.unread_code().empty() || binary.defines_any_code()};
  if (binary.is_windows()) {
    audit.contents.host = "Windows " + audit.contents.host;
  }
  for (const ArchShare& share : audit.contents.archs) {
    audit.contents.images += share.images;
  }
  for (const std::string& reason : binary.unread_code()) {
    audit.findings.push_back({.severity = AuditSeverity::warning,
                              .code = audit_code::not_inspected,
                              .path = name,
                              .predicate = "was not fully inspected",
                              .detail = reason});
    audit.contents.notes.push_back("not inspected: " + reason);
  }
  if (has_unknown_ptx(binary)) {
    audit.findings.push_back(unknown_ptx_finding(name));
    audit.contents.notes.push_back(audit.findings.back().to_report().message);
  }

  const bool is_from_nvidia = is_made_by_nvidia(name, binary);
  if (const auto finding = is_from_nvidia ? std::nullopt : check_link_limit(audit.contents)) {
    audit.findings.push_back(*finding);
  }
  const std::vector<const Fatbin*> widest =
      is_from_nvidia ? find_widest_fatbins(binary) : std::vector<const Fatbin*>();
  for (const Device& device : devices) {
    if (!is_from_nvidia) {
      audit.results.push_back({audit_on_device(binary, device, policy), device});
      continue;
    }
    DeviceResult result =
        audit_on_device(binary, device, policy_for_nvidia_library(policy, binary, widest, device));
    result.embedded_warning.clear();
    audit.results.push_back({result, device, result.is_advisory});
  }
  return audit;
}

}  // namespace gpumatrix
