#pragma once

#include <memory>

#include "net/http.hpp"
#include "net/url.hpp"

namespace gpumatrix::net {

/// "Not Found" for 404.
std::string status_phrase(int status);

/// An HTTP/1.1 server on one thread, with a coroutine for each connection.
class HttpServer {
public:
  /// Binds at once; port 0 takes a free one. Throws InputError if it cannot. `service` must outlive this.
  HttpServer(const Address& listen, Service& service);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] Address address() const;
  [[nodiscard]] bool is_loopback() const;

  /// Serves until stop().
  void run();
  /// Safe from any thread.
  void stop();

private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpumatrix::net
