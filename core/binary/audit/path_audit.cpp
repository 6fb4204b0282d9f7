#include "core/binary/audit/path_audit.hpp"

#include <elf.h>

#include "core/binary/audit/arch_fallbacks.hpp"
#include "core/binary/audit/file_set.hpp"
#include "core/binary/audit/kernel_findings.hpp"
#include "core/binary/package/walk.hpp"
#include "core/cuda/driver_support.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// Each reason why the requested driver does not support a GPU, with the GPUs that it applies to.
using DriverMismatches = std::map<std::string, Strings>;

/// Extends the reason of each passing result whose GPU the requested driver does not support, and adds that
/// GPU to `mismatches`. The audit used the nearest driver that supports the GPU, so the pass alone would
/// suggest that the requested one works.
void note_unsupported_drivers(FileAudit& file, DriverMismatches& mismatches) {
  for (FileAudit::Result& result : file.results) {
    if (const auto mismatch = find_unsupported_driver(result.device);
        mismatch && can_run(result.target.outcome)) {
      result.target.reason += "; but " + *mismatch;
      add_unique(mismatches[*mismatch], result.device.name());
    }
  }
}

/// Adds a warning for each mismatch, since a pass says nothing about that pair of a GPU and a driver.
void warn_of_unsupported_drivers(const DriverMismatches& mismatches, std::vector<FileFinding>& findings) {
  for (const auto& [mismatch, gpus] : mismatches) {
    findings.push_back({.severity = AuditSeverity::warning,
                        .code = audit_code::unsupported_driver,
                        .predicate = formatted("{} {} judged with another driver", list_in_words(gpus),
                                               gpus.size() == 1 ? "was" : "were"),
                        .detail = mismatch});
  }
}

/// Appends the audits of the binaries at `path`. A path that holds no binary gets one that says "no device
/// code".
void add_files(const std::string& path, const PathAuditOptions& options, std::vector<FileAudit>& files,
               std::vector<KernelInventory>& inventories, DriverMismatches& mismatches) {
  const std::size_t count_before = files.size();
  const auto add = [&](const std::string& name, Binary& binary) {
    const auto& devices =
        contains(binary.machines(), EM_AARCH64) ? options.sbsa_devices : options.x86_64_devices;
    const AuditPolicy policy{.allow_partial = options.allow_partial};
    files.push_back(audit_file(name, binary, devices, policy));
    if (!is_made_by_nvidia(name, binary)) {
      add_arch_fallbacks(files.back(), binary, policy);
    }
    files.back().root_size = std::min(path.size() + 1, name.size());
    if (options.reads_kernels) {
      inventories.push_back(is_made_by_nvidia(name, binary) ? KernelInventory() : read_inventory(binary));
      std::ranges::move(find_kernel_problems(name, inventories.back(), devices, KernelFindings::all),
                        std::back_inserter(files.back().findings));
    }
    // The table of the drivers that support each GPU has Linux versions.
    if (!binary.is_windows()) {
      note_unsupported_drivers(files.back(), mismatches);
    }
  };
  visit_binaries(path, path, options.search, add);
  if (files.size() == count_before) {
    Binary empty(Bytes(), DataSearch::never);
    add(path, empty);
  }
}

std::vector<FileFinding> findings_of(std::span<const FileAudit> files, const PathAuditOptions& options) {
  std::vector<FileFinding> findings;
  if (options.has_promise) {
    findings = find_gpu_problems(files);
  }
  for (const FileAudit& file : files) {
    for (FileFinding finding : file.relevant_findings()) {
      if (options.strict && finding.code == audit_code::not_inspected) {
        finding.severity = AuditSeverity::error;
      }
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

bool is_error(const FileFinding& finding) {
  return finding.severity == AuditSeverity::error;
}

void add_to_report(AuditReport& report, const std::vector<FileFinding>& findings) {
  std::ranges::transform(findings, std::back_inserter(report.findings), &FileFinding::to_report);
  for (const FindingGroup& group : group_by_file(findings)) {
    if (is_error(group.first)) {
      report.problems.push_back(group.text());
    }
  }
}

}  // namespace

PathAudit audit_paths(const Strings& paths, const PathAuditOptions& options) {
  std::vector<FileAudit> files;
  DriverMismatches mismatches;
  std::vector<KernelInventory> inventories;
  // The files of path N are those from `starts[N]` up to `starts[N + 1]`.
  std::vector<std::size_t> starts{0};
  for (const std::string& path : paths) {
    add_files(path, options, files, inventories, mismatches);
    starts.push_back(files.size());
  }
  PathAudit audit{.general_findings = assign_alternatives(files, options.one_of),
                  .has_promise = options.has_promise,
                  .inventories = std::move(inventories)};
  judge_together(files);
  if (options.has_promise) {
    warn_of_unsupported_drivers(mismatches, audit.general_findings);
  }
  const bool has_device_code = std::ranges::any_of(files, &FileAudit::has_device_code);
  if (!has_device_code) {
    audit.general_findings.push_back(
        {.code = audit_code::no_device_code, .predicate = "no device code was found"});
  }

  for (std::size_t index = 0; index < paths.size(); ++index) {
    const auto own_files = std::span(files).subspan(starts[index], starts[index + 1] - starts[index]);
    std::vector<FileFinding> findings = findings_of(own_files, options);
    audit.report.packages.push_back(
        {.path = paths[index],
         .passed = has_device_code && std::ranges::none_of(findings, is_error),
         .files_with_code = std::ranges::count_if(own_files, &FileAudit::has_device_code),
         .targets = summarize_files(own_files)});
    add_to_report(audit.report, findings);
    audit.package_findings.push_back(std::move(findings));
  }
  add_to_report(audit.report, audit.general_findings);
  std::ranges::transform(files, std::back_inserter(audit.report.files), &FileAudit::report);
  return audit;
}

}  // namespace gpumatrix
