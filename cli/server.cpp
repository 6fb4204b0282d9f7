#include "server/server.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include "cli/commands.hpp"
#include "cli/flags/quantities.hpp"
#include "cli/flags/server_flags.hpp"
#include "cli/support/interrupts.hpp"
#include "core/log/log.hpp"

namespace gpumatrix::cli {
namespace {

constexpr Duration min_lease = std::chrono::seconds(1);
constexpr std::int64_t attempts_limit = 100;
/// The number of file descriptors that are kept free for the database, the log, and rejecting connections
/// beyond the limit.
constexpr rlim_t reserved_descriptors = 128;

/// The arguments of `gpumatrix server`.
struct Options {
  std::string data;
  std::string listen = default_address;
  std::string config;
  std::string lease = format_duration(server::Policy().lease);
  std::optional<std::int64_t> attempts;
  std::string tls_certificates;
  std::string tls_key;
  bool allow_plain_http = false;
  server::PublicAccess public_access;
  std::optional<std::int64_t> max_connections;
  std::string retain_age;
  std::string retain_size;
};

/// Raises the open file limit, and returns how many of the `wanted` connections it allows, at two descriptors
/// each: the socket and a file. The usual soft limit of 1024 is too low, because every worker stays
/// connected.
std::size_t raise_connection_limit(std::size_t wanted) {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) {
    return wanted;
  }
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  const std::size_t possible =
      (std::max(files.rlim_max, 2 * reserved_descriptors) - reserved_descriptors) / 2;
  if (possible < wanted) {
    log::info("the limit of {} open files allows only {} connections", files.rlim_max, possible);
  }
  return std::min(wanted, possible);
}

/// Makes threads share freed memory. By default, glibc gives threads separate heaps and keeps freed memory in
/// each, so the server's memory use would grow to the sum of every thread's peak.
void share_freed_memory() {
  constexpr int large_block_bytes = 1024 * 1024;
  // NOLINTBEGIN(concurrency-mt-unsafe): the server's threads have not started yet.
  ::mallopt(M_ARENA_MAX, 2);
  ::mallopt(M_MMAP_THRESHOLD, large_block_bytes);
  // NOLINTEND(concurrency-mt-unsafe)
}

net::Listener make_listener(const Options& options) {
  net::Listener listener{.address = net::parse_address(options.listen),
                         .tls_certificates = options.tls_certificates,
                         .tls_key = options.tls_key,
                         .allow_plain_http = options.allow_plain_http};
  if (options.tls_certificates.empty() != options.tls_key.empty() ||
      (listener.address.tls && options.tls_key.empty())) {
    throw InputError("TLS needs both --tls-cert and --tls-key");
  }
  if (options.max_connections == 0) {
    throw InputError("--max-connections must be at least 1");
  }
  if (options.max_connections) {
    listener.max_connections = static_cast<std::size_t>(*options.max_connections);
  }
  listener.max_connections = raise_connection_limit(listener.max_connections);
  return listener;
}

server::Policy make_policy(const Options& options) {
  server::Policy policy{.lease = parse_duration_flag("--lease", options.lease)};
  if (policy.lease < min_lease) {
    throw InputError("--lease must be at least " + format_duration(min_lease));
  }
  if (options.attempts == 0 || options.attempts > attempts_limit) {
    throw InputError(formatted("--attempts must be from 1 to {}", attempts_limit));
  }
  policy.max_attempts = static_cast<int>(options.attempts.value_or(policy.max_attempts));
  return policy;
}

server::RetentionPolicy make_retention_policy(const Options& options) {
  server::RetentionPolicy retention;
  if (!options.retain_size.empty()) {
    retention.bytes = parse_size_flag("--retain-size", options.retain_size);
  }
  if (!options.retain_age.empty()) {
    retention.age = parse_duration_flag("--retain-age", options.retain_age);
  }
  return retention;
}

ExitCode serve(const Options& options) {
  share_freed_memory();
  const Interrupts interrupts;
  server::Server server({.data = options.data,
                         .listener = make_listener(options),
                         .config = server::load_config(options.config),
                         .policy = make_policy(options),
                         .retention = make_retention_policy(options),
                         .public_access = options.public_access});
  if (server.tokens().list().empty()) {
    log::info("there is no token yet; create one with: gpumatrix token create --data {} --role admin",
              options.data);
  }
  log::info("listening on {}", server.address().url());
  const std::stop_callback on_signal(interrupts.first(), [&] { server.stop(); });
  server.run();
  log::info("stopped");
  return ExitCode::passed;
}

}  // namespace

void add_server(Command program) {
  Command command =
      program.add("server", "Start a server, which stores runs and assigns their jobs to workers");
  Options& options = command.set_action(serve);
  command.required("--data", "DIR", &options.data, "The folder for the database, sources and artifacts");
  command.option("--listen", "HOST:PORT", &options.listen,
                 "The address to listen on (default: " + options.listen + ")");
  command.option(
      "--config", "FILE", &options.config,
      "A YAML file that sets up projects, GPU pools, worker launching, commit statuses and webhooks");
  command.option(
      "--lease", "TIME", &options.lease,
      "How long a worker may be unresponsive before it loses its jobs (default: " + options.lease + ")");
  command.option("--attempts", "N", &options.attempts,
                 formatted("How many times to try a job that hits infrastructure failures (default: {})",
                           server::Policy().max_attempts));
  command.option("--tls-cert", "FILE", &options.tls_certificates,
                 "The TLS certificate and its chain, in PEM format");
  command.option("--tls-key", "FILE", &options.tls_key, "The TLS certificate's private key, in PEM format");
  command.flag("--allow-plain-http", options.allow_plain_http,
               "Allow listening on a non-loopback address without TLS");
  command.flag("--public-badges", options.public_access.badges, "Serve status badges without a token");
  command.flag("--public-read", options.public_access.reads,
               "Let anyone read the runs, sources, logs and artifacts of projects that are not private");
  command.option(
      "--max-connections", "N", &options.max_connections,
      formatted("How many requests to serve at once (default: {})", net::Listener().max_connections));
  command.option("--retain-age", "TIME", &options.retain_age,
                 "Delete runs this long after they end, such as 90d (default: never)");
  command.option("--retain-size", "SIZE", &options.retain_size,
                 "Delete the oldest runs above this much stored data, such as 500G (default: no limit)");
}

}  // namespace gpumatrix::cli
