#include "worker/toolkit/search.hpp"

#include <future>

#include "core/files/paths.hpp"
#include "core/log/log.hpp"
#include "core/process/environment.hpp"
#include "worker/toolkit/compilers.hpp"

namespace gpumatrix::worker {
namespace {

/// `place` is a toolkit's root, its bin folder, or nvcc itself.
std::optional<fs::path> nvcc_at(const fs::path& place) {
  // Debian's own path comes first: in an unpacked copy, bin/nvcc is a script that runs the installed one.
  for (const fs::path& nvcc :
       {place / "lib/nvidia-cuda-toolkit/bin/nvcc", place / "usr/lib/nvidia-cuda-toolkit/bin/nvcc",
        place / "bin/nvcc", place / "nvcc", place}) {
    // nvcc looks for its parts beside the path that it is called by, so links are resolved.
    if (is_program(nvcc) && nvcc.filename() == "nvcc" && fs::canonical(nvcc).filename() != "ccache") {
      return fs::canonical(nvcc);
    }
  }
  return std::nullopt;
}

std::vector<fs::path> usual_places() {
  std::vector<fs::path> places;
  const auto add = [&](const auto& more) { places.insert(places.end(), more.begin(), more.end()); };
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDACXX", "CONDA_PREFIX"}) {
    add(split(own_variable(variable), ":"));
  }
  add(search_path());
  add(entries_matching("/usr/local", "cuda*"));
  add(entries_matching("/opt", "cuda*"));
  places.emplace_back("/usr");
  // conda, mamba and micromamba all note the prefixes that they make here.
  std::error_code error;
  if (const fs::path list = own_variable("HOME") + "/.conda/environments.txt";
      fs::is_regular_file(list, error)) {
    add(split(read_file(list, chunk_bytes), "\r\n"));
  }
  if (const std::string root = own_variable("MAMBA_ROOT_PREFIX"); !root.empty()) {
    add(entries_matching(root + "/envs", "*"));
  }
  return places;
}

}  // namespace

std::vector<Toolkit> find_toolkits(const ToolkitSearch& search) {
  std::vector<fs::path> programs;
  for (const fs::path& folder : search.folders) {
    const auto nvcc = nvcc_at(folder);
    if (!nvcc) {
      throw InputError(formatted("there is no CUDA toolkit in {}", folder.string()),
                       "name the folder that holds bin/nvcc");
    }
    add_unique(programs, *nvcc);
  }
  const std::size_t given = programs.size();
  for (const fs::path& place : search.usual_places ? usual_places() : std::vector<fs::path>()) {
    if (const auto nvcc = nvcc_at(place)) {
      add_unique(programs, *nvcc);
    }
  }

  const auto compilers = programs.empty() ? std::vector<HostCompiler>() : find_compilers(search_path());
  std::vector<std::future<Toolkit>> answers;
  answers.reserve(programs.size());
  for (const fs::path& nvcc : programs) {
    answers.push_back(std::async(std::launch::async, ask_nvcc, nvcc, std::cref(compilers)));
  }
  std::vector<Toolkit> toolkits;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    try {
      Toolkit toolkit = answers[index].get();
      if (std::ranges::find(toolkits, toolkit.nvcc, &Toolkit::nvcc) == toolkits.end()) {
        toolkits.push_back(std::move(toolkit));
      }
    } catch (const std::runtime_error& error) {
      if (index < given) {
        throw InputError(error.what());
      }
      log::warning("leaving out {}: {}", programs[index].string(), error.what());
    }
  }
  return toolkits;
}

}  // namespace gpumatrix::worker
