#pragma once

#include "cli/support/command.hpp"

namespace gpumatrix::cli {

/// The flags that describe a run to start.
struct RunFlags {
  std::string matrix;
  std::string source;
  std::string git;
  std::string ref;
  Strings tiers;
  Strings only;
  Strings env;
  std::string tag;
  bool no_gpu = false;
  bool no_cache = false;
  bool force = false;
  bool fail_fast = false;
  bool strict = false;
  std::string branch;
  std::string base;
  std::string repository;
  std::string commit;
  std::string priority;
  bool supersede = false;
  bool untrusted = false;

  /// Declares the flags that `run` and `submit` share.
  void declare(Command& command);
  /// Declares the flags that only `submit` has, because they matter only on a server with other runs.
  void declare_submit_flags(Command& command);
};

}  // namespace gpumatrix::cli
