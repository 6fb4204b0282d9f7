#include "worker/toolkit/registry.hpp"

#include <unistd.h>

#include "core/files/cache.hpp"
#include "core/process/environment.hpp"
#include "core/text/format.hpp"
#include "worker/suite/sanitizer.hpp"
#include "worker/toolkit/compilers.hpp"

namespace gpumatrix::worker {
namespace {

/// Chooses the job's host compiler among those of `toolkit`. Returns nullopt if the toolkit does not meet the
/// job's requirements.
std::optional<Tools> choose_from_toolkit(const Toolkit& toolkit, const Requirements& requirements,
                                         const JobSpec& spec) {
  const auto choice = choose_tools(requirements, std::span(&toolkit.info, 1));
  if (!choice) {
    return std::nullopt;
  }
  if (spec.kind == JobKind::build) {
    return Tools{.toolkit = &toolkit, .host = choice->compiler};
  }
  const auto& compilers = candidate_compilers(toolkit.info, spec.compiler);
  const auto matching = std::ranges::find_if(compilers, [&](const HostCompiler& host) {
    return host.platform == this_platform && (!spec.compiler || spec.compiler->matches(host.compiler));
  });
  return Tools{.toolkit = &toolkit, .host = matching == compilers.end() ? nullptr : &*matching};
}

/// Returns a string that changes whenever the library does. It is empty for a folder, a broken link or an
/// unreadable file, since no build can use those.
std::string identify_library(const fs::path& file, FingerprintScope scope) {
  if (std::error_code absent; !fs::is_regular_file(file, absent) || ::access(file.c_str(), R_OK) != 0) {
    return {};
  }
  return scope == FingerprintScope::any_machine ? cached_file_digest(file).text() : change_stamp(file);
}

}  // namespace

ToolkitRegistry::ToolkitRegistry(std::vector<Toolkit> found, const std::optional<ProvisionOptions>& provision,
                                 std::vector<HostCompiler> compilers)
    : found_(std::move(found)), compilers_(std::move(compilers)) {
  std::ranges::transform(found_, std::back_inserter(offers_), &Toolkit::info);
  if (provision) {
    provisioner_.emplace(*provision);
    std::ranges::move(provisioner_->offers(), std::back_inserter(offers_));
  }
}

std::optional<Tools> ToolkitRegistry::choose(const Assignment& assignment, const std::stop_token& stop) {
  const JobSpec& spec = assignment.spec;
  Requirements requirements = requirements_of(assignment);
  if (requirements.cuda) {
    return choose_toolkit(requirements, spec, true, stop);
  }
  if (!spec.has_toolkit()) {
    const HostCompiler* host = spec.compiler ? find_compiler(*spec.compiler, compilers_) : nullptr;
    return requirements.compiler && host == nullptr ? std::nullopt : std::optional(Tools{.host = host});
  }
  // A test that requires no toolkit still gets the one that its entry builds with, if that is installed. The
  // test can then load the matching CUDA shared libraries. If the entry lists `packages`, the test probably
  // loads their libraries, so a toolkit with them is preferred, and is worth installing.
  requirements.cuda = release_of(spec.cuda);
  if (const auto tools = choose_toolkit(requirements, spec, !spec.packages.empty(), stop)) {
    return tools;
  }
  requirements.packages.clear();
  return choose_toolkit(requirements, spec, false, stop).value_or(Tools());
}

std::optional<fs::path> ToolkitRegistry::installed_sanitizer() const {
  const Toolkit* newest = nullptr;
  for (const Toolkit& toolkit : found_) {
    if (is_program(toolkit.root / "bin" / sanitizer_program) &&
        (newest == nullptr || newest->info.version.older_than(toolkit.info.version))) {
      newest = &toolkit;
    }
  }
  return newest != nullptr ? newest->root / "bin" / sanitizer_program : find_program(sanitizer_program);
}

fs::path ToolkitRegistry::provide_sanitizer(const DriverVersion& driver, const std::stop_token& stop) {
  if (const auto installed = installed_sanitizer()) {
    return *installed;
  }
  if (!provisioner_) {
    throw std::runtime_error("this machine has no compute-sanitizer");
  }
  return provisioner_->provide_tool(sanitizer_package, driver, stop) / "bin" / sanitizer_program;
}

std::optional<Tools> ToolkitRegistry::choose_toolkit(const Requirements& requirements, const JobSpec& spec,
                                                     bool may_install, const std::stop_token& stop) {
  const auto choice = choose_tools(requirements, offers_);
  if (!choice) {
    return std::nullopt;
  }
  if (choice->toolkit < found_.size()) {
    return choose_from_toolkit(found_.at(choice->toolkit), requirements, spec);
  }
  const ToolkitOrder order{.release = offers_.at(choice->toolkit).version, .packages = requirements.packages};
  if (provisioner_ && (may_install || provisioner_->has_installed(order))) {
    return choose_from_toolkit(provisioner_->provide(order, stop), requirements, spec);
  }
  return std::nullopt;
}

void ToolkitRegistry::require_unchanged(const Tools& tools) {
  const auto check_version = [&](const fs::path& program, const std::string& expected,
                                 const auto& query_version) {
    const Digest digest = cached_file_digest(program);
    const std::scoped_lock lock(mutex_);
    if (verified_digests_[program] == digest) {
      return;
    }
    if (const std::string actual = query_version(); actual != expected) {
      throw std::runtime_error(
          formatted("{} was {} when the worker started, and is now {}; restart the worker", program.string(),
                    expected, actual));
    }
    verified_digests_[program] = digest;
  };
  if (const Toolkit* toolkit = tools.toolkit) {
    check_version(toolkit->nvcc, toolkit->info.version.text(),
                  [&] { return query_nvcc_version(toolkit->nvcc).text(); });
  }
  if (const HostCompiler* host = tools.host) {
    check_version(host->path, host->compiler.version.text(), [&] {
      const auto current = identify_compiler(host->path);
      return current ? current->compiler.version.text() : "broken";
    });
  }
}

std::vector<fs::path> ToolkitRegistry::library_list(const Toolkit& toolkit, const TargetFolders& target) {
  std::error_code absent;
  const auto changed_at = fs::last_write_time(target.libraries, absent);
  const std::scoped_lock lock(mutex_);
  auto& [listed_at, files] = library_lists_[target.libraries];
  if (listed_at != changed_at) {
    listed_at = changed_at;
    files = library_files(toolkit, target);
  }
  return files;
}

std::string ToolkitRegistry::fingerprint(const Tools& tools, Platform platform, FingerprintScope scope) {
  if (tools.toolkit == nullptr) {
    // Unless the entry names a compiler, the build may use any of the machine's.
    const auto identify = [](const HostCompiler& host) {
      return host.compiler.text() + " " + cached_file_digest(host.path).text();
    };
    return Digest::of(tools.host != nullptr ? identify(*tools.host) : join(compilers_, " ", identify)).text();
  }
  const Toolkit& toolkit = *tools.toolkit;
  const TargetFolders& target = toolkit.folders_for(platform);
  std::error_code absent;
  const Digest libraries = Digest::of(join(library_list(toolkit, target), " ", [&](const fs::path& file) {
    return formatted("{} {}", file.filename().string(), identify_library(file, scope));
  }));
  // Hash the version headers too, because header packages can be upgraded separately from nvcc.
  std::string headers;
  for (const char* name :
       {"cuda_runtime_api.h", "thrust/version.h", "cccl/thrust/version.h", "cudnn_version.h"}) {
    const fs::path header = target.include / name;
    headers += fs::exists(header, absent) ? cached_file_digest(header).text() : "-";
  }
  return Digest::of(
             join(Strings{toolkit.info.version.text(), headers, cached_file_digest(toolkit.nvcc).text(),
                          libraries.text(), tools.host->compiler.text(),
                          cached_file_digest(tools.host->path).text(), tools.host->links ? "links" : ""},
                  " "))
      .text();
}

}  // namespace gpumatrix::worker
