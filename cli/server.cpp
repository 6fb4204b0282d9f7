#include "server/server.hpp"

#include <sys/resource.h>

#include "cli/commands.hpp"
#include "cli/support/flags.hpp"
#include "cli/support/interrupts.hpp"
#include "core/log/log.hpp"

namespace gpumatrix::cli {
namespace {

constexpr Duration shortest_lease = std::chrono::seconds(1);

struct Options {
  std::string data;
  std::string listen = default_address;
  std::string config;
  std::string lease = format_duration(server::Policy().lease);
};

/// Every worker keeps a connection open, and the usual soft limit is 1024.
void allow_more_connections() {
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

ExitCode serve(const Options& options) {
  const server::Policy policy{.lease = parse_duration_flag("--lease", options.lease)};
  if (policy.lease < shortest_lease) {
    throw InputError("--lease must be at least " + format_duration(shortest_lease));
  }
  allow_more_connections();
  const Interrupts interrupts;
  server::Server server({.data = options.data,
                         .listen = net::parse_address(options.listen),
                         .config = server::load_config(options.config),
                         .policy = policy});
  if (server.tokens().list().empty()) {
    log::info("there is no token yet; make one with: gpumatrix token create --data {} --role admin",
              options.data);
  }
  if (!server.is_loopback()) {
    log::warning("tokens and sources cross the network unencrypted; listen only on a network that you trust");
  }
  log::info("listening on {}", server.address().url());
  const std::stop_callback on_signal(interrupts.first(), [&] { server.stop(); });
  server.run();
  log::info("stopped");
  return ExitCode::passed;
}

}  // namespace

void add_server(Command program) {
  Command command = program.add("server", "Hold the runs, and hand their jobs to workers");
  Options& options = command.runs(serve);
  command.required("--data", "DIR", &options.data, "The folder for the database, sources and artifacts");
  command.option("--listen", "HOST:PORT", &options.listen,
                 "Where to listen (default: " + options.listen + ")");
  command.option("--config", "FILE", &options.config, "A YAML file with named pools");
  command.option("--lease", "TIME", &options.lease,
                 "How long a worker may be silent (default: " + options.lease + ")");
}

}  // namespace gpumatrix::cli
