#include "cli/flags/server_flags.hpp"

#include <cstdlib>

#include "core/process/environment.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::cli {
namespace {

constexpr std::size_t max_token_file_bytes = 4096;

std::string read_token(const std::string& file) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
  const char* variable = std::getenv("GPUMATRIX_TOKEN");
  const std::string inherited = variable == nullptr ? "" : variable;
  std::string token(trim(file.empty() ? inherited : decode_text(read_file(file, max_token_file_bytes))));
  if (!token.empty() && !is_plain_name(token)) {
    throw InputError((file.empty() ? "GPUMATRIX_TOKEN" : file) + " does not hold a token",
                     "it must hold what 'gpumatrix token create' printed, and nothing else");
  }
  return token;
}

}  // namespace

void ServerFlags::declare(Command& command) {
  command.option("--server", "URL", &server,
                 formatted("The server (default: GPUMATRIX_SERVER, or {})", default_address));
  command.option("--token-file", "FILE", &token_file, "A file with the token (default: GPUMATRIX_TOKEN)");
  command.option("--ca-file", "FILE", &ca_file,
                 "The certificates to trust for https (default: GPUMATRIX_CA_FILE, or the system's)");
}

net::Credentials ServerFlags::credentials() const {
  const std::string address = server.empty() ? own_variable("GPUMATRIX_SERVER") : server;
  net::Credentials credentials{.server = net::parse_address(address.empty() ? default_address : address),
                               .token = read_token(token_file)};
  if (!ca_file.empty() && !credentials.server.tls) {
    throw InputError(
        formatted("--ca-file is given, but {} would be reached without TLS", credentials.server.url()),
        "write the server's address with https://");
  }
  credentials.server.ca_file = ca_file.empty() ? own_variable("GPUMATRIX_CA_FILE") : ca_file;
  return credentials;
}

}  // namespace gpumatrix::cli
