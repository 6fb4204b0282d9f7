#pragma once

#include "worker/toolkit/toolkit.hpp"

namespace gpumatrix::worker {

/// A job's own CUDA_HOME: links to a toolkit, in NVIDIA's layout whatever the toolkit's own is. Its nvcc is
/// a script that adds the entry's host compiler and flags, so a build obeys them however it finds nvcc.
/// Pruned libraries take the place of links, and the installed toolkit is never written to.
class ToolkitView {
public:
  /// `host` is null for a job that needs no compiler and has none. The job sees `folder` at `seen_as`.
  ToolkitView(const Toolkit& toolkit, const HostCompiler* host, const JobSpec& spec, fs::path folder,
              fs::path seen_as);

  [[nodiscard]] const Toolkit& toolkit() const { return toolkit_; }
  [[nodiscard]] fs::path libraries() const { return folder_ / "lib64"; }

  /// The host compilers that this view's nvcc has run with; none if it has not run.
  [[nodiscard]] Strings compilers_used() const;

  /// Points a job's environment at this view.
  void apply_to(Environment& environment) const;

private:
  void link_programs() const;
  void link_folders() const;
  void write_nvcc(const JobSpec& spec) const;
  void write_cmake_toolchain() const;

  const Toolkit& toolkit_;
  const HostCompiler* host_;
  const TargetFolders& target_;
  fs::path folder_;
  fs::path seen_as_;
  bool replaces_libraries_;
  bool runs_programs_;
};

}  // namespace gpumatrix::worker
