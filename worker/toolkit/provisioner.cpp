#include "worker/toolkit/provisioner.hpp"

#include <unistd.h>

#include <thread>

#include "core/files/scratch.hpp"
#include "core/log/log.hpp"
#include "core/process/process.hpp"
#include "worker/toolkit/compilers.hpp"
#include "worker/toolkit/packages.hpp"

namespace gpumatrix::worker {
namespace {

/// The oldest CUDA major version that can be installed. conda-forge has no nvcc for earlier ones.
constexpr int oldest_cuda_major = 12;
/// The file that marks an installation as complete. A marker is needed because a conda prefix cannot be built
/// elsewhere and renamed into place.
constexpr const char* installed_marker = ".gpumatrix-installed";
constexpr Duration install_time_limit = std::chrono::hours(1);
constexpr Duration lock_retry_interval{100};

/// Returns the name in a conda specification such as "nccl>=2.20".
std::string package_name(const std::string& specification) {
  return specification.substr(0, specification.find_first_of(" <>=!~["));
}

}  // namespace

std::optional<fs::path> find_conda() {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (auto program = find_program(name)) {
      return program;
    }
  }
  // With their shell integration, `conda` and `mamba` are shell functions and the programs are not on PATH.
  // These variables then give the programs' paths.
  for (const char* variable : {"MAMBA_EXE", "CONDA_EXE"}) {
    if (is_program(own_variable(variable))) {
      return own_variable(variable);
    }
  }
  return std::nullopt;
}

Provisioner::Provisioner(ProvisionOptions options)
    : options_(std::move(options)),
      conda_(find_conda().value_or("")),
      compilers_(find_compilers(search_path())) {
  if (conda_.empty()) {
    throw InputError("--provision conda needs micromamba, mamba or conda, and none is on PATH",
                     "install micromamba, which is a single executable");
  }
  fs::create_directories(options_.folder);
  options_.folder = fs::canonical(options_.folder);
  std::ranges::sort(options_.packages);
}

std::vector<HostCompiler> Provisioner::compilers_for(const ToolkitFacts& facts) const {
  std::vector<HostCompiler> accepted;
  for (HostCompiler host : compilers_) {
    host.links = host.platform == this_platform;
    if (host.compiler.is_host_only() && facts.compilers.accepts(host.compiler)) {
      accepted.push_back(host);
    }
  }
  return accepted;
}

std::vector<ToolkitInfo> Provisioner::offers() const {
  // An installation runs with the worker's privileges, so a job can choose only among NVIDIA's packages and
  // those that the worker's operator has named.
  Strings packages = known_packages();
  for (const std::string& specification : options_.packages) {
    add_unique(packages, package_name(specification));
  }
  std::vector<ToolkitInfo> offers;
  for (const ToolkitFacts& facts : known_toolkits()) {
    if (facts.release.part(0) < oldest_cuda_major) {
      continue;
    }
    ToolkitInfo& offer = offers.emplace_back(ToolkitInfo{.version = facts.release,
                                                         .nvprune = true,
                                                         .compilers = compilers_for(facts),
                                                         .on_demand = true,
                                                         .cuda_compilers = cuda_compilers_among(compilers_),
                                                         .packages = packages});
    if (std::ranges::none_of(offer.compilers, &HostCompiler::links)) {
      // The toolkit accepts none of this machine's native compilers, so GCC will be installed with it.
      const auto version = Version::parse(std::to_string(facts.compilers.newest_gcc));
      offer.compilers.push_back(
          {.compiler = {.version = version.value_or(Version())}, .platform = this_platform});
    }
  }
  return offers;
}

Strings Provisioner::packages_of(const ToolkitOrder& order) const {
  Strings packages{"cuda-version=" + order.release.text(), "cuda-nvcc-impl", "cuda-cudart-static",
                   "cuda-cudart-dev", "cuda-nvprune"};
  packages.insert(packages.end(), options_.packages.begin(), options_.packages.end());
  for (const std::string& name : order.packages) {
    if (std::ranges::find(packages, name, package_name) == packages.end()) {
      packages.push_back(name);
    }
  }
  if (const ToolkitFacts facts = toolkit_facts(order.release);
      std::ranges::none_of(compilers_for(facts), &HostCompiler::links)) {
    packages.push_back(formatted("gxx_impl_linux-{}={}", this_platform == Platform::sbsa ? "aarch64" : "64",
                                 facts.compilers.newest_gcc));
  }
  return packages;
}

fs::path Provisioner::prefix_of(const ToolkitOrder& order) const {
  const std::string contents = name_of(this_platform) + " " + join(packages_of(order), " ");
  return options_.folder /
         formatted("cuda-{}-{}", order.release.text(), Digest::of(contents).text().substr(0, 8));
}

bool Provisioner::has_installed(const ToolkitOrder& order) const {
  return fs::exists(prefix_of(order) / installed_marker);
}

void Provisioner::install(const fs::path& prefix, const Strings& packages, const std::string& what,
                          const std::stop_token& stop) const {
  const auto is_installed = [&] { return fs::exists(prefix / installed_marker); };
  if (is_installed()) {
    return;
  }
  // All installations use one lock, because they share conda's package cache.
  File lock = File::create(options_.folder / "lock");
  while (!lock.try_lock() && !is_installed() && !stop.stop_requested()) {
    std::this_thread::sleep_for(lock_retry_interval);
  }
  if (is_installed()) {
    return;
  }
  if (stop.stop_requested()) {
    throw std::runtime_error(formatted("the installation of {} was stopped", what));
  }
  log::info("installing {} from conda-forge into {}", what, prefix.string());
  remove_tree(prefix);
  // With --quiet, micromamba would not say why it cannot install the packages.
  Command command{.arguments = {conda_, "create", "--yes", "--prefix", prefix, "--override-channels",
                                "--channel", "conda-forge"},
                  .time_limit = install_time_limit};
  std::ranges::copy(packages, std::back_inserter(command.arguments));
  // Keep the prefix out of conda's list of environments. Another worker searches that list for toolkits, and
  // could find this one half installed.
  command.environment["CONDA_REGISTER_ENVS"] = "false";
  command.environment["MAMBA_REGISTER_ENVS"] = "false";
  if (const Captured run = capture(command, stop); !run.exit.succeeded()) {
    throw std::runtime_error(
        formatted("{} could not install {}: {}", conda_.filename().string(), what, run.failure_message()));
  }
  if (::syncfs(lock.descriptor()) != 0) {
    throw_errno("write " + prefix.string());
  }
  write_file(prefix / installed_marker, "");
}

fs::path Provisioner::provide_tool(const std::string& package, const DriverVersion& driver,
                                   const std::stop_token& stop) const {
  // conda-forge lacks the tools of some releases, but a driver runs those of any minor version.
  int major = oldest_cuda_major;
  for (const ToolkitFacts& facts : known_toolkits()) {
    if (driver.at_least(facts.oldest_driver)) {
      major = std::max(major, facts.release.part(0));
    }
  }
  fs::path prefix = options_.folder / formatted("{}-{}-{}", package, major, name_of(this_platform));
  install(prefix, {package, formatted("cuda-version={}", major)}, package, stop);
  return prefix;
}

const Toolkit& Provisioner::provide(const ToolkitOrder& order, const std::stop_token& stop) {
  install(prefix_of(order), packages_of(order), "CUDA " + order.release.text(), stop);
  const std::scoped_lock lock(mutex_);
  auto found = provided_.find(prefix_of(order));
  if (found == provided_.end()) {
    found =
        provided_.emplace(prefix_of(order), inspect_toolkit(prefix_of(order) / "bin" / "nvcc", compilers_))
            .first;
  }
  return found->second;
}

}  // namespace gpumatrix::worker
