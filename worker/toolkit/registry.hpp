#pragma once

#include "core/protocol/requirements.hpp"
#include "worker/toolkit/library_index.hpp"
#include "worker/toolkit/provisioner.hpp"

namespace gpumatrix::worker {

/// The toolkit and the host compiler that one job uses. For a test, or with `cuda: none`, either may be null.
struct Tools {
  const Toolkit* toolkit = nullptr;
  const HostCompiler* host = nullptr;
};

/// Whether the fingerprint (a hash) of a build's tools must be the same on every machine that has those
/// tools, or only on this one.
enum class FingerprintScope : std::uint8_t {
  /// The fingerprint hashes the libraries' contents, which takes seconds the first time.
  any_machine,
  /// The fingerprint uses only the libraries' file metadata, which is enough to notice a change.
  this_machine,
};

/// The toolkits that are available on a machine or in a container. Thread-safe.
class ToolkitRegistry {
public:
  /// `compilers` are the native compilers for jobs that have no toolkit.
  explicit ToolkitRegistry(std::vector<Toolkit> found, const std::optional<ProvisionOptions>& provision = {},
                           std::vector<HostCompiler> compilers = {});

  /// Returns the toolkits that were found, followed by the toolkits that can be installed on demand.
  [[nodiscard]] const std::vector<ToolkitInfo>& offers() const { return offers_; }

  /// Chooses the tools for a job, and installs a toolkit if the job needs one. Returns nullopt if no toolkit
  /// meets the job's requirements. Throws std::runtime_error if the installation fails.
  std::optional<Tools> choose(const Assignment& assignment, const std::stop_token& stop);

  /// Returns the compute-sanitizer of the newest toolkit that has one, or else the one on PATH. A sanitizer
  /// also works with code from older toolkits.
  [[nodiscard]] std::optional<fs::path> installed_sanitizer() const;
  [[nodiscard]] bool can_provide_sanitizer() const { return installed_sanitizer() || provisioner_; }
  /// Returns a compute-sanitizer, and installs one that works with `driver` if necessary. Throws
  /// std::runtime_error if there is none.
  fs::path provide_sanitizer(const DriverVersion& driver, const std::stop_token& stop);

  LibraryIndex& libraries() { return libraries_; }

  /// Throws std::runtime_error if nvcc or the host compiler has changed its version since the worker started.
  /// The build would otherwise run with other versions than the worker reported to the server.
  void require_unchanged(const Tools& tools);
  /// Returns a hash that identifies a build's tools in its cache key. It covers nvcc, the host compiler, and
  /// the toolkit's version headers and libraries, as they are on disk now.
  std::string fingerprint(const Tools& tools, Platform platform, FingerprintScope scope);

private:
  /// Chooses among the offered toolkits. One that is not installed yet is used only if `may_install` is true.
  std::optional<Tools> choose_toolkit(const Requirements& requirements, const JobSpec& spec, bool may_install,
                                      const std::stop_token& stop);
  /// Returns the result of library_files(). The result is cached until the library folder changes.
  std::vector<fs::path> library_list(const Toolkit& toolkit, const TargetFolders& target);

  std::vector<Toolkit> found_;
  std::vector<HostCompiler> compilers_;
  std::optional<Provisioner> provisioner_;
  std::vector<ToolkitInfo> offers_;
  LibraryIndex libraries_;
  std::mutex mutex_;
  /// The cache of library_list(): for each library folder, its modification time and the toolkit's libraries
  /// in it. Listing a folder is slow, because it may also hold thousands of system libraries.
  std::map<fs::path, std::pair<fs::file_time_type, std::vector<fs::path>>> library_lists_;
  /// For each program, the hash that it had when its version was last checked.
  std::map<fs::path, Digest> verified_digests_;
};

}  // namespace gpumatrix::worker
