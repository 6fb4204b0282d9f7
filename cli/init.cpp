#include "cli/commands.hpp"
#include "cli/support/matrix_file.hpp"
#include "cli/support/starter.hpp"
#include "cli/support/terminal.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

struct Options {
  std::string folder = ".";
  bool force = false;
};

ExitCode init(const Options& options) {
  const fs::path path = (fs::path(options.folder) / default_matrix_name).lexically_normal();
  if (!fs::is_directory(options.folder)) {
    throw InputError(formatted("{} is not a folder", options.folder));
  }
  if (fs::exists(path) && !options.force) {
    throw InputError(formatted("{} is there already", path.string()), "edit it, or replace it with --force");
  }
  write_file(path, starter_matrix(fs::canonical(options.folder), worker::survey_machine({}, true)));
  print_result(
      formatted("wrote {}. Look it over, then try 'gpumatrix check' and 'gpumatrix run'.\n", path.string()));
  return ExitCode::passed;
}

}  // namespace

void add_init(Command program) {
  Command command = program.add("init", "Write a starting matrix for the project in this folder");
  Options& options = command.runs(init);
  command.option("FOLDER", "", &options.folder, "The project's folder (default: this one)");
  command.flag("--force", options.force, "Replace a matrix that is there");
}

}  // namespace gpumatrix::cli
