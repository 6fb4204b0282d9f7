#pragma once

#include "cli/support/command.hpp"
#include "net/api_client.hpp"

namespace gpumatrix::cli {

inline constexpr const char* default_address = "127.0.0.1:8470";

struct ServerFlags {
  std::string server;
  std::string token_file;
  std::string ca_file;

  void declare(Command& command);
  /// Falls back on GPUMATRIX_SERVER, GPUMATRIX_TOKEN and GPUMATRIX_CA_FILE.
  [[nodiscard]] net::Credentials credentials() const;
};

}  // namespace gpumatrix::cli
