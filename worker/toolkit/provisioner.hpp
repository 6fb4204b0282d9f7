#pragma once

#include <map>
#include <mutex>
#include <stop_token>

#include "worker/toolkit/toolkit.hpp"

namespace gpumatrix::worker {

/// Where a Provisioner installs toolkits, and which packages it adds to them.
struct ProvisionOptions {
  /// The folder that holds the installed toolkits. Several workers may share it.
  fs::path folder;
  /// The conda packages to install in addition to nvcc, the runtime and nvprune.
  Strings packages;
};

/// The toolkit that a job needs.
struct ToolkitOrder {
  CudaVersion release;
  /// The entry's `packages`, in sorted order.
  Strings packages;
};

/// Installs toolkits from conda-forge on demand, each one once. It is thread-safe, and several processes may
/// use the same folder.
class Provisioner {
public:
  /// Throws InputError if micromamba, mamba and conda are all missing.
  explicit Provisioner(ProvisionOptions options);

  /// Returns the toolkits that can be installed, each with the host compilers that it would have.
  [[nodiscard]] std::vector<ToolkitInfo> offers() const;
  [[nodiscard]] bool has_installed(const ToolkitOrder& order) const;
  /// Returns the toolkit for `order`, installing it first if necessary. The reference is valid for the life
  /// of this object. Throws std::runtime_error with conda's error message if the installation fails.
  const Toolkit& provide(const ToolkitOrder& order, const std::stop_token& stop);
  /// Like provide(), but installs the newest version of one package that works with a driver, without a
  /// toolkit. Returns the prefix.
  [[nodiscard]] fs::path provide_tool(const std::string& package, const DriverVersion& driver,
                                      const std::stop_token& stop) const;

private:
  /// Returns the machine's host compilers that the toolkit release described by `facts` accepts.
  [[nodiscard]] std::vector<HostCompiler> compilers_for(const ToolkitFacts& facts) const;
  [[nodiscard]] Strings packages_of(const ToolkitOrder& order) const;
  /// Returns the conda prefix for `order`. Its name depends on the list of packages, so that an existing
  /// prefix is never modified while a job uses it.
  [[nodiscard]] fs::path prefix_of(const ToolkitOrder& order) const;
  /// Installs the packages into `prefix`, unless that has been done. `what` names them in messages.
  void install(const fs::path& prefix, const Strings& packages, const std::string& what,
               const std::stop_token& stop) const;

  ProvisionOptions options_;
  fs::path conda_;
  std::vector<HostCompiler> compilers_;
  std::mutex mutex_;
  /// The toolkits that have been inspected, by their prefix.
  std::map<fs::path, Toolkit> provided_;
};

/// Returns the path of micromamba, mamba or conda, whichever is found first.
std::optional<fs::path> find_conda();

}  // namespace gpumatrix::worker
