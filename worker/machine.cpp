#include "worker/machine.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <future>

#include "worker/toolkit/compilers.hpp"

namespace gpumatrix::worker {

Machine detect_machine(const ToolkitSearch& search, bool use_gpus) {
  auto gpus = std::async(std::launch::async, [&] {
    return use_gpus ? discover_gpus() : DiscoveredGpus{.no_gpu_reason = "--no-gpu is given"};
  });
  std::vector<HostCompiler> compilers = find_compilers(search_path());
  std::vector<Toolkit> toolkits = find_toolkits(search, compilers);
  std::erase_if(compilers, [](const HostCompiler& host) { return host.platform != this_platform; });
  return {.toolkits = std::move(toolkits), .gpus = gpus.get(), .compilers = std::move(compilers)};
}

Resources machine_resources() {
  cpu_set_t allowed{};
  const bool has_affinity = ::sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
  return {.cpus = has_affinity ? CPU_COUNT(&allowed) : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)),
          .memory_bytes = std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE)};
}

std::string host_name() {
  utsname system{};
  return ::uname(&system) == 0 ? std::data(system.nodename) : "worker";
}

}  // namespace gpumatrix::worker
