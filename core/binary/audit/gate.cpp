#include "core/binary/audit/gate.hpp"

#include "core/binary/audit/arch_fallbacks.hpp"
#include "core/binary/audit/combine.hpp"
#include "core/binary/audit/file_set.hpp"
#include "core/binary/audit/kernel_findings.hpp"
#include "core/binary/package/walk.hpp"
#include "core/text/format.hpp"
#include "core/text/units.hpp"

namespace gpumatrix {
namespace {

/// Checks a build's artifacts against the requirements in a Gate, one file at a time, and builds the report.
class GateAudit {
public:
  GateAudit(const Gate& gate, const FatbinOrigins& origins)
      : gate_(gate), origins_(origins), devices_(gate.promise.devices()), missing_targets_(gate.declared) {}

  void add_file(const fs::path& folder, const std::string& path, const std::stop_token& stop) {
    const fs::path real = fs::canonical(folder / path);
    total_bytes_ += static_cast<std::int64_t>(fs::file_size(real));
    try {
      visit_binaries(
          real, path, DataSearch::always,
          [&](const std::string& name, Binary& binary) { add_binary(name, binary); }, stop);
    } catch (const InputError& error) {
      report_.problems.push_back(formatted("cannot audit {}", error.what()));
    }
  }

  /// Runs the checks that cover all the artifacts together, and returns the report.
  BuildAudit finish() {
    add_findings();
    if (std::ranges::none_of(files_, &FileAudit::has_device_code) && report_.problems.empty()) {
      report_.problems.emplace_back("the artifacts contain no device code");
    } else if (has_project_code_ && !missing_targets_.empty()) {
      report_.problems.push_back(
          formatted("no artifact has {}, which 'archs' asks for; the build did not compile or did not keep "
                    "that code",
                    join(missing_targets_, " ", &Target::text)));
    }
    if (gate_.max_size_bytes && total_bytes_ > *gate_.max_size_bytes) {
      report_.problems.push_back(formatted("the artifacts total {}, but 'max_size' is {}",
                                           format_size(total_bytes_), format_size(*gate_.max_size_bytes)));
    }
    std::ranges::transform(files_, std::back_inserter(report_.files), &FileAudit::report);
    add_reach();
    return std::move(report_);
  }

private:
  void add_binary(const std::string& name, Binary& binary) {
    std::vector<const FatbinOrigins::Origin*> origins;
    for (const Fatbin& fatbin : binary.fatbins()) {
      origins.push_back(fatbin.is_embedded() ? nullptr : origins_.find(fatbin));
    }
    const auto emptied = static_cast<std::size_t>(
        std::ranges::count_if(binary.fatbins(), [](const Fatbin& f) { return f.images.empty(); }));
    const Exemption exemption = [&](std::size_t index, const Device& device, const Compatibility& result) {
      if (gate_.promise.is_kept_by(result.outcome, device)) {
        return false;
      }
      if (binary.fatbins()[index].images.empty()) {
        return origins_.accounts_for_empty_fatbins(emptied, device);
      }
      // For a fatbin from a toolkit library, accept any outcome that is no worse than before pruning.
      return origins[index] != nullptr &&
             result.outcome <= check_compatibility(origins[index]->images, std::nullopt, device).outcome;
    };
    const AuditPolicy policy{
        .exemption = exemption, .allow_partial = gate_.allow_partial, .embedded_is_advisory = true};
    files_.push_back(audit_file(name, binary, devices_, policy));
    files_on_known_gpus_.push_back(audit_file(name, binary, known_devices(), policy));
    check_host(name, binary, files_.back());
    check_origins(name, binary, origins);
    if (!is_made_by_nvidia(name, binary)) {
      check_project_code(binary, origins);
      add_arch_fallbacks(files_.back(), binary, policy);
      add_toolkit_fatbins(name, origins);
    }
  }

  void add_toolkit_fatbins(const std::string& name,
                           const std::vector<const FatbinOrigins::Origin*>& origins) {
    for (std::size_t index = 0; index < origins.size(); ++index) {
      if (origins[index] == nullptr) {
        continue;
      }
      if (index == 0 || origins[index - 1] == nullptr) {
        report_.toolkit_fatbins.push_back({.path = name, .first = static_cast<std::int64_t>(index)});
      }
      ++report_.toolkit_fatbins.back().count;
    }
  }

  /// Reads the kernels that the project compiled into the latest file, and rehearses the JIT compilation of
  /// their PTX.
  void check_project_code(Binary& binary, const std::vector<const FatbinOrigins::Origin*>& origins) {
    // Some of the toolkit's libraries have embedded code, which cannot be told from the project's.
    const bool links_toolkit_code =
        std::ranges::any_of(origins, [](const auto* origin) { return origin != nullptr; });
    const auto is_own = [&](std::size_t index) {
      return binary.fatbins()[index].is_embedded() ? !links_toolkit_code : origins[index] == nullptr;
    };
    FileAudit& file = files_.back();
    KernelInventory inventory = read_inventory(binary, is_own);
    std::ranges::move(
        find_kernel_problems(file.contents.path, inventory, devices_, KernelFindings::differences),
        std::back_inserter(file.findings));
    stabilize_names(inventory);
    std::ranges::move(inventory, std::back_inserter(report_.inventory));
    if (!gate_.assembler) {
      return;
    }
    const auto must_compile = [&](std::size_t index) {
      return is_own(index) && !all_kernels_match(binary, index, gate_.allow_partial);
    };
    rehearse_jit(file, binary, must_compile, *gate_.assembler);
    for (const FileAudit::Result& refused : file.results) {
      for (FileAudit::Result& result : files_on_known_gpus_.back().results) {
        if (refused.obstacle == Compatibility::Obstacle::refused_ptx &&
            result.device.capability == refused.device.capability) {
          result.target = refused.target;
        }
      }
    }
  }

  /// Adds a problem for host code of another CPU. A Windows file counts only if it has
  /// device code, since packages often carry helper programs for other systems.
  void check_host(const std::string& name, const Binary& binary, const FileAudit& file) {
    const std::string wanted = gate_.platform == Platform::sbsa ? "aarch64" : "x86_64";
    const std::string& host = file.contents.host;
    const bool is_for_other_cpu =
        binary.is_windows() ? !host.ends_with(wanted) : !host.empty() && host != wanted;
    if (is_for_other_cpu && (file.has_device_code || !binary.is_windows())) {
      report_.problems.push_back(formatted("{} is built for {}, not {}", name, host, wanted));
    }
  }

  /// Judges the files together, and adds the findings to the report. Each error is also a problem.
  void add_findings() {
    std::vector<FileFinding> findings = assign_alternatives(files_, gate_.one_of);
    judge_together(files_);
    std::ranges::move(find_gpu_problems(files_, gate_.promise.jit), std::back_inserter(findings));
    for (const FileAudit& file : files_) {
      std::ranges::move(file.relevant_findings(), std::back_inserter(findings));
    }
    std::ranges::transform(findings, std::back_inserter(report_.findings), &FileFinding::to_report);
    for (const FindingGroup& group : group_by_file(findings)) {
      if (group.first.severity == AuditSeverity::error) {
        report_.problems.push_back(group.text());
      }
    }
    for (const FindingGroup& group : group_across_files(findings)) {
      if (group.first.severity == AuditSeverity::warning && is_about_kernels(group.first.code)) {
        report_.kernel_warnings.push_back(group.text());
      }
    }
  }

  void add_reach() {
    assign_alternatives(files_on_known_gpus_, gate_.one_of);
    judge_together(files_on_known_gpus_);
    std::vector<FileReport> reports;
    std::ranges::transform(files_on_known_gpus_, std::back_inserter(reports), &FileAudit::report);
    for (const Device& device : known_devices()) {
      report_.reach.push_back(combine_reports(reports, device.name()));
    }
  }

  /// Removes from `missing_targets_` the targets that the project's fatbins have. Fatbins from toolkit
  /// libraries are ignored for this, because they have every arch and would hide one that the project lacks.
  /// Also adds a problem if the build linked an installed toolkit library instead of its pruned copy.
  void check_origins(const std::string& name, Binary& binary,
                     const std::vector<const FatbinOrigins::Origin*>& origins) {
    for (std::size_t index = 0; index < origins.size(); ++index) {
      const Fatbin& fatbin = binary.fatbins()[index];
      // Embedded code may come from a library, such as cuFFT, whose archs say nothing about the project's.
      if (fatbin.is_embedded() || fatbin.has_only_unknown_images()) {
        continue;
      }
      if (origins[index] == nullptr) {
        for (const StoredImage& image : fatbin.images) {
          std::erase_if(missing_targets_, [&](const Target& target) {
            const bool has_target =
                image.code && target.kind == image.code->kind && target.arch == image.code->arch;
            const bool can_be_linked = !binary.is_linked() && image.lto_arch == target.arch.capability;
            return (has_target || can_be_linked) && binary.symbols(index).defines_code();
          });
        }
        has_project_code_ = has_project_code_ || binary.symbols(index).defines_code();
      } else if (origins[index]->replaced) {
        add_unique(report_.problems, formatted("{} links the installed {}, not its pruned copy; make the "
                                               "build find the library through CUDA_HOME, nvcc or CMake",
                                               name, origins[index]->library));
      }
    }
  }

  const Gate& gate_;
  const FatbinOrigins& origins_;
  std::vector<Device> devices_;
  /// The targets in `gate_.declared` that have not yet been found in a fatbin that the project compiled.
  Targets missing_targets_;
  std::int64_t total_bytes_ = 0;
  /// True if any device code comes from the project rather than from a toolkit library. If none does, the
  /// project has nothing to compile for its `archs`, so missing targets are not a problem.
  bool has_project_code_ = false;
  /// Each file's results on the promised GPUs.
  std::vector<FileAudit> files_;
  /// Each file's results on every known GPU, including GPUs outside the promise, for the report's `reach`.
  std::vector<FileAudit> files_on_known_gpus_;
  BuildAudit report_;
};

}  // namespace

BuildAudit audit_artifacts(const fs::path& folder, const Strings& paths, const Gate& gate,
                           const FatbinOrigins& origins, const std::stop_token& stop) {
  GateAudit audit(gate, origins);
  for (const std::string& path : paths) {
    audit.add_file(folder, path, stop);
  }
  return audit.finish();
}

TargetReport predict_outcome(const fs::path& folder, const Strings& paths, const Device& device,
                             const std::stop_token& stop) {
  std::vector<FileAudit> files;
  try {
    for (const std::string& path : paths) {
      visit_binaries(
          folder / path, path, DataSearch::if_no_other_code,
          [&](const std::string& name, Binary& binary) {
            // A `force_jit` test leaves NVIDIA's libraries their cubins.
            Device loaded_on = device;
            loaded_on.force_jit = device.force_jit && !is_made_by_nvidia(name, binary);
            files.push_back(audit_file(name, binary, {loaded_on}));
          },
          stop);
    }
  } catch (const InputError& error) {
    return {.gpu = device.name(), .outcome = Outcome::unknown, .reason = error.what()};
  } catch (const ReadStopped&) {
    return {
        .gpu = device.name(), .outcome = Outcome::unknown, .reason = "the artifacts took too long to read"};
  }
  judge_together(files);
  std::vector<FileReport> reports;
  std::ranges::transform(files, std::back_inserter(reports), &FileAudit::report);
  TargetReport prediction = combine_reports(reports, device.name());
  // The prediction is part of every job's JSON, and clients of the first release reject an outcome that they
  // do not know.
  if (prediction.outcome == Outcome::not_inspected) {
    prediction.outcome = Outcome::unknown;
  }
  return prediction;
}

}  // namespace gpumatrix
