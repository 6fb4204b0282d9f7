#include "net/http_server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "core/log/log.hpp"
#include "core/text/input_error.hpp"
#include "net/connection.hpp"

namespace gpumatrix::net {
namespace {

namespace asio = boost::asio;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr Duration tick_interval = 200ms;
constexpr Duration accept_retry_interval = 100ms;
constexpr std::size_t blocking_threads = 4;
/// Past the limit, so that a client can still be told of it.
constexpr std::size_t extra_connections = 64;

}  // namespace

struct HttpServer::State {
  asio::io_context loop{1};
  // After the loop, so that it is joined before the connections whose work it does are destroyed.
  asio::thread_pool blocking{blocking_threads};
  tcp::acceptor acceptor{loop};
  std::shared_ptr<Site> site;

  awaitable<void> accept_connections() {
    asio::steady_timer pause(loop);
    for (;;) {
      error_code error;
      tcp::socket socket = co_await acceptor.async_accept(asio::redirect_error(use_awaitable, error));
      if (error) {
        log::warning("cannot accept a connection: {}", error.message());
        pause.expires_after(accept_retry_interval);
        co_await pause.async_wait(use_awaitable);
        continue;
      }
      make_room();
      std::ignore = socket.set_option(tcp::no_delay(true), error);
      asio::co_spawn(loop, serve_connection(std::move(socket), site), asio::detached);
    }
  }

  /// Whoever only holds connections open must not lock out the rest.
  void make_room() const {
    auto oldest = site->spare.begin();
    for (std::size_t open = site->busy + site->spare.size();
         open >= site->max_busy + extra_connections && oldest != site->spare.end(); --open, ++oldest) {
      error_code error;
      std::ignore = (*oldest)->shutdown(tcp::socket::shutdown_both, error);
    }
  }

  awaitable<void> tick() {
    asio::steady_timer timer(loop);
    for (;;) {
      timer.expires_after(tick_interval);
      co_await timer.async_wait(use_awaitable);
      site->service.tick();
    }
  }
};

HttpServer::HttpServer(const Listener& listener, Service& service) : state_(std::make_unique<State>()) {
  const Address& address = listener.address;
  state_->site = std::make_shared<Site>(Site{
      .service = service,
      .blocking = state_->blocking,
      .tls = listener.tls_key.empty() ? nullptr : server_tls(listener.tls_certificates, listener.tls_key),
      .max_busy = listener.max_connections});
  try {
    tcp::resolver resolver(state_->loop);
    const tcp::endpoint endpoint =
        *resolver.resolve(address.host, std::to_string(address.port), tcp::resolver::passive).begin();
    if (!state_->site->tls && !endpoint.address().is_loopback() && !listener.allow_plain_http) {
      throw InputError(formatted("without TLS, tokens and sources would cross the network unencrypted on {}",
                                 address.authority()),
                       "give --tls-cert and --tls-key; or --allow-plain-http, behind a TLS proxy or on a "
                       "network that you trust");
    }
    state_->acceptor = tcp::acceptor(state_->loop, endpoint);
  } catch (const boost::system::system_error& error) {
    throw InputError(formatted("cannot listen on {}: {}", address.authority(), error.code().message()),
                     "choose another address or port");
  }
}

HttpServer::~HttpServer() {
  state_->blocking.join();
}

Address HttpServer::address() const {
  const tcp::endpoint endpoint = state_->acceptor.local_endpoint();
  return {
      .host = endpoint.address().to_string(), .port = endpoint.port(), .tls = state_->site->tls != nullptr};
}

void HttpServer::run() {
  asio::co_spawn(state_->loop, state_->accept_connections(), asio::detached);
  asio::co_spawn(state_->loop, state_->tick(), asio::detached);
  state_->loop.run();
}

void HttpServer::stop() {
  state_->loop.stop();
}

}  // namespace gpumatrix::net
