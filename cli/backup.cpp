#include "server/store/backup.hpp"

#include "cli/commands.hpp"
#include "cli/support/terminal.hpp"
#include "core/text/format.hpp"
#include "core/text/units.hpp"

namespace gpumatrix::cli {
namespace {

struct Options {
  std::string data;
  std::string destination;
};

ExitCode backup(const Options& options) {
  const server::BackupReport report = server::back_up(options.data, options.destination);
  print_result(formatted("{} has the database and {}, {} in all\n", options.destination,
                         count_of(report.blobs, "file"), format_size(report.bytes)));
  for (const Digest& digest : report.lost) {
    print_error(formatted("the file {} is damaged or lost in {}, so the backup lacks it", digest.text(),
                          options.data));
  }
  return report.lost.empty() ? ExitCode::passed : ExitCode::failed;
}

}  // namespace

void add_backup(Command program) {
  Command command = program.add("backup", "Copy a server's data folder, even while the server runs");
  Options& options = command.runs(backup);
  command.required("--data", "DIR", &options.data, "The server's data folder");
  command.required("COPY", "", &options.destination, "A new folder; to restore it, start a server on it");
}

}  // namespace gpumatrix::cli
