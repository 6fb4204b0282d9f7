#include "worker/suite/runner_folder.hpp"

#include "core/binary/device/embedded.hpp"
#include "core/binary/object/elf.hpp"
#include "core/binary/package/file_kind.hpp"
#include "core/process/environment.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::worker {
namespace {

constexpr std::string_view runner_script =
#include "embedded/runner.sh.inc"
    ;
constexpr std::string_view pytest_plugin =
#include "embedded/gpumatrix_pytest.py.inc"
    ;

/// Writes a script that calls runner.sh with `arguments`, followed by its own.
void write_wrapper(const fs::path& path, const fs::path& job_path, const Strings& arguments) {
  write_file(path, formatted("#!/bin/sh\nexec bash {} {} \"$@\"\n",
                             shell_quoted((job_path / runner_folder_name / "runner.sh").native()),
                             join(arguments, " ", shell_quoted)));
  make_executable(path);
}

/// True for a program that contains GoogleTest, or that registers cases with its shared library.
bool is_gtest_program(const fs::path& path) {
  const File file = File::open(path);
  const Bytes bytes(file);
  return !has_shared_library_name(path.filename().native()) && bytes.peek(0, elf_magic.size()) == elf_magic &&
         (contains_text(bytes, "MakeAndRegisterTestInfo") || contains_text(bytes, "gtest_list_tests"));
}

void wrap_gtest_programs(const std::vector<Artifact>& inputs, const fs::path& host_path,
                         const fs::path& job_path) {
  for (const Artifact& input : inputs) {
    const fs::path program = fs::path("source") / input.path;
    if (input.executable && is_gtest_program(host_path / program)) {
      // The program stays in its folder, so that it finds its libraries, and is hidden from globs.
      const fs::path moved = program.parent_path() / formatted(".{}.real", program.filename().native());
      fs::rename(host_path / program, host_path / moved);
      write_wrapper(host_path / program, job_path, {"gtest", job_path / moved});
    }
  }
}

}  // namespace

void prepare_runner(Runner runner, const Assignment& assignment, const fs::path& host_path,
                    const fs::path& job_path) {
  const fs::path folder = host_path / runner_folder_name;
  for (const char* name : {"bin", "calls", "python"}) {
    fs::create_directories(folder / name);
  }
  std::string plan;
  for (std::size_t shard = 0; shard < assignment.shard_plan.size(); ++shard) {
    plan += join(assignment.shard_plan[shard], "",
                 [&](const std::string& key) { return formatted("{}\t{}\n", shard, key); });
  }
  write_file(folder / "plan", plan);
  write_file(folder / "passed",
             join(assignment.earlier_cases, "", [](const TestCase& test) { return test.key() + "\n"; }));
  write_file(folder / "shard", formatted("{} {}\n", assignment.spec.cell.shard, assignment.spec.cell.shards));
  write_file(folder / "runner.sh", runner_script);
  switch (runner) {
    case Runner::gtest:
      wrap_gtest_programs(assignment.inputs, host_path, job_path);
      break;
    case Runner::ctest:
      write_wrapper(folder / "bin/ctest", job_path, {"ctest"});
      break;
    case Runner::pytest:
      write_file(folder / "python/gpumatrix_pytest.py", pytest_plugin);
      break;
  }
}

void add_runner_variables(Environment& environment, Runner runner, const fs::path& job_path) {
  if (runner == Runner::ctest) {
    prepend_folder(environment, "PATH", job_path / runner_folder_name / "bin");
  } else if (runner == Runner::pytest) {
    prepend_folder(environment, "PYTHONPATH", job_path / runner_folder_name / "python");
    std::string& plugins = environment["PYTEST_PLUGINS"];
    plugins += plugins.empty() ? "gpumatrix_pytest" : ",gpumatrix_pytest";
  }
}

std::string explain_unused_runner(Runner runner) {
  switch (runner) {
    case Runner::gtest:
      return "the script ran no GoogleTest program from the artifacts; 'runner: gtest' works only on those";
    case Runner::ctest:
      return "the script did not run ctest through the PATH, as 'runner: ctest' needs; call it as 'ctest'";
    case Runner::pytest:
      break;
  }
  return "the script did not run pytest with the plugin that 'runner: pytest' needs; keep the variables "
         "PYTEST_PLUGINS and PYTHONPATH, and extend the latter as in PYTHONPATH=src:$PYTHONPATH";
}

}  // namespace gpumatrix::worker
