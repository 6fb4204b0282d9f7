#include "worker/limits/cgroup.hpp"

#include "core/text/format.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace worker;

Strings folders_of(std::string_view memberships, std::string_view mounts) {
  Strings folders;
  for (const auto& [controller, folder] : locate_cgroup(memberships, mounts)) {
    folders.push_back(
        formatted("{} v{} {}", name_of(controller), folder.is_v2 ? 2 : 1, folder.path.string()));
  }
  return folders;
}

TEST(Cgroup, EachControllerIsFoundInItsOwnHierarchy) {
  const char* mounts = R"(25 1 0:22 / /cg/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct
26 1 0:23 / /cg/cpuset rw - cgroup cgroup rw,cpuset
27 1 0:24 /docker/ab /cg/memory ro - cgroup cgroup rw,memory
28 1 0:25 / /cg/unified rw - cgroup2 cgroup2 rw
)";
  EXPECT_THAT(
      folders_of("4:memory:/docker/ab\n3:cpuset:/x\n2:cpu,cpuacct:/a:b\n1:name=systemd:/y\n0::/z\n", mounts),
      ElementsAre("memory v1 /cg/memory", "cpu v1 /cg/cpu,cpuacct/a:b", "cpuacct v1 /cg/cpu,cpuacct/a:b",
                  "pids v2 /cg/unified/z"));
  EXPECT_THAT(folders_of("4:memory:/elsewhere\n", mounts), IsEmpty());
  EXPECT_THAT(folders_of("0::/\n", ""), IsEmpty());
}

TEST(Cgroup, AFigureThatTheKernelLacksKeepsItsMeasuredValue) {
  const Folder folder;
  folder.write("memory.events", "low 0\nhigh 0\nmax 40\noom 0\noom_kill 1\n");
  folder.write("cpu.stat", "usage_usec 2500000\nuser_usec 1\n");
  const CgroupFolder cgroup{.path = folder.path(), .is_v2 = true};
  const ResourceUse use = read_resource_use(
      {{Controller::memory, cgroup}, {Controller::cpuacct, cgroup}, {Controller::pids, cgroup}},
      {.peak_memory_bytes = 7});
  EXPECT_EQ(use.peak_memory_bytes, 7);
  EXPECT_EQ(use.cpu_time.count(), 2500);
  EXPECT_TRUE(use.oom_killed);
  EXPECT_FALSE(use.reached_memory_limit);
  EXPECT_FALSE(use.reached_process_limit);
}

}  // namespace
}  // namespace gpumatrix::test
