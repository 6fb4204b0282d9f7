#include "net/http_server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include "core/log/log.hpp"
#include "core/text/input_error.hpp"

namespace gpumatrix::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr Duration stall_limit = 60s;
constexpr Duration linger_limit = 5s;
constexpr Duration tick_interval = 200ms;
constexpr Duration accept_retry_interval = 100ms;
constexpr std::uint32_t max_header_bytes = 16 * 1024;
constexpr std::size_t blocking_threads = 4;

auto noting(error_code& error) {
  return asio::redirect_error(use_awaitable, error);
}

/// The client went away or stalled, so there is nobody to answer.
struct Disconnected {};

void require_connected(const error_code& error) {
  if (error) {
    throw Disconnected{};
  }
}

/// Lets a streamed response sleep until its source has more, or the client hangs up.
struct Sleep {
  asio::steady_timer timer;
  bool client_gone = false;
  char peeked = 0;
};

class Connection {
public:
  Connection(tcp::socket socket, Service& service, asio::thread_pool& blocking)
      : stream_(std::move(socket)), service_(service), blocking_(blocking) {}

  awaitable<void> serve() {
    try {
      for (bool again = true; again;) {
        again = co_await serve_request();
      }
      co_await linger();
    } catch (const Disconnected&) {
      co_return;
    } catch (const std::exception& error) {
      log::error("a response broke off: {}", error.what());
    }
  }

private:
  using Parser = http::request_parser<http::buffer_body>;

  /// Returns whether the connection can take another request.
  awaitable<bool> serve_request() {
    Parser parser;
    parser.header_limit(max_header_bytes);
    // Each route has its own limit, which read_body applies.
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    Response response;
    try {
      const Request request = co_await read_head(parser);
      const Intake intake = service_.receive(request);
      const std::string body = co_await read_body(parser, intake);
      response = intake.respond(body);
    } catch (const std::exception& error) {
      response = service_.explain(error);
    }
    const bool head_only = parser.get().method() == http::verb::head;
    const bool chunked = response.stream && !response.length && parser.get().version() >= 11;
    const bool reusable = parser.is_done() && parser.keep_alive() && parser.get().version() >= 11;
    std::string first = head_of(response, chunked, reusable);
    first += head_only ? "" : response.body;
    co_await write(first);
    if (response.stream && !head_only) {
      co_await write_stream(*response.stream, chunked);
    }
    co_return reusable;
  }

  static void check_read(const error_code& error) {
    if (!error || error == http::error::need_buffer) {
      return;
    }
    const bool malformed = error.category() == make_error_code(http::error::bad_method).category() &&
                           error != http::error::end_of_stream && error != http::error::partial_message;
    if (malformed) {
      throw HttpError(error == http::error::header_limit ? 431 : 400,
                      "this is not valid HTTP: " + error.message());
    }
    throw Disconnected{};
  }

  awaitable<Request> read_head(Parser& parser) {
    error_code error;
    stream_.expires_after(stall_limit);
    co_await http::async_read_header(stream_, buffer_, parser, noting(error));
    check_read(error);
    Request request;
    request.method = parser.get().method_string();
    for (const auto& field : parser.get()) {
      request.headers[lower(field.name_string())] = field.value();
    }
    parse_target(parser.get().target(), request);
    co_return request;
  }

  awaitable<std::string> read_body(Parser& parser, const Intake& intake) {
    const auto require_within_limit = [&](std::uint64_t bytes) {
      if (std::cmp_greater(bytes, intake.max_body_bytes)) {
        throw HttpError(
            413, "the body is larger than this route's limit of " + format_size(intake.max_body_bytes));
      }
    };
    const std::uint64_t declared = parser.content_length().value_or(chunk_bytes);
    require_within_limit(parser.content_length().value_or(0));
    if (equal_ignoring_case(parser.get()[http::field::expect], "100-continue")) {
      co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    std::string body;
    std::string chunk(parser.is_done() ? 0 : std::min<std::uint64_t>(declared, chunk_bytes), '\0');
    // Beast reads no more at once than this buffer has room for.
    buffer_.reserve(chunk.size());
    for (std::uint64_t total = 0; !parser.is_done();) {
      parser.get().body().data = chunk.data();
      parser.get().body().size = chunk.size();
      error_code error;
      stream_.expires_after(stall_limit);
      co_await http::async_read(stream_, buffer_, parser, noting(error));
      check_read(error);
      const std::string_view bytes(chunk.data(), chunk.size() - parser.get().body().size);
      require_within_limit(total += bytes.size());
      if (intake.sink) {
        co_await off_loop([&] { intake.sink->write(bytes); });
      } else {
        body += bytes;
      }
    }
    buffer_.shrink_to_fit();
    if (intake.sink) {
      co_await off_loop([&] { intake.sink->finish(); });
    }
    co_return body;
  }

  template <class Work>
  static awaitable<void> as_coroutine(Work work) {
    work();
    co_return;
  }

  template <class Work>
  awaitable<void> off_loop(Work work) {
    return asio::co_spawn(blocking_, as_coroutine(work), use_awaitable);
  }

  static std::string head_of(const Response& response, bool chunked, bool reusable) {
    std::string head = formatted("HTTP/1.1 {} {}\r\n", response.status, status_phrase(response.status));
    for (const auto& [name, value] : response.headers) {
      head += formatted("{}: {}\r\n", name, value);
    }
    if (chunked) {
      head += "transfer-encoding: chunked\r\n";
    } else if (response.status != 204 && (!response.stream || response.length)) {
      head += formatted("content-length: {}\r\n", response.length.value_or(std::ssize(response.body)));
    }
    return head + (reusable ? "" : "connection: close\r\n") + "x-content-type-options: nosniff\r\n\r\n";
  }

  awaitable<void> write(std::string_view bytes) {
    error_code error;
    stream_.expires_after(stall_limit);
    co_await asio::async_write(stream_, asio::buffer(bytes), noting(error));
    require_connected(error);
  }

  awaitable<void> write_stream(BodySource& source, bool chunked) {
    const auto sleep = std::make_shared<Sleep>(Sleep{.timer = asio::steady_timer(stream_.get_executor())});
    source.set_on_wake([sleep] { sleep->timer.cancel(); });
    stream_.socket().async_receive(asio::buffer(&sleep->peeked, 1), tcp::socket::message_peek,
                                   [sleep](const error_code& error, std::size_t /*count*/) {
                                     sleep->client_gone = error.failed();
                                     sleep->timer.cancel();
                                   });
    while (!sleep->client_gone) {
      BodySource::Piece piece = source.next();
      if (piece.bytes.empty() && !piece.last) {
        error_code woken;
        sleep->timer.expires_after(piece.patience);
        co_await sleep->timer.async_wait(noting(woken));
        continue;
      }
      if (chunked && !piece.bytes.empty()) {
        piece.bytes = formatted("{:x}\r\n{}\r\n", piece.bytes.size(), piece.bytes);
      }
      piece.bytes += chunked && piece.last ? "0\r\n\r\n" : "";
      co_await write(piece.bytes);
      if (piece.last) {
        stream_.socket().cancel();
        co_return;
      }
    }
    throw Disconnected{};
  }

  /// Closing with input unread would reset the connection, and the client could lose our answer.
  awaitable<void> linger() {
    error_code error;
    std::ignore = stream_.socket().shutdown(tcp::socket::shutdown_send, error);
    stream_.expires_after(linger_limit);
    buffer_.clear();
    while (!error) {
      co_await stream_.async_read_some(buffer_.prepare(max_header_bytes), noting(error));
    }
  }

  boost::beast::tcp_stream stream_;
  boost::beast::flat_buffer buffer_;
  Service& service_;
  asio::thread_pool& blocking_;
};

}  // namespace

std::string status_phrase(int status) {
  return http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
}

struct HttpServer::State {
  Service& service;
  asio::io_context loop{1};
  // After the loop, so that it is joined before the connections whose work it does are destroyed.
  asio::thread_pool blocking{blocking_threads};
  tcp::acceptor acceptor{loop};

  awaitable<void> serve(tcp::socket socket) {
    Connection connection(std::move(socket), service, blocking);
    co_await connection.serve();
  }

  awaitable<void> accept_connections() {
    asio::steady_timer pause(loop);
    for (;;) {
      error_code error;
      tcp::socket socket = co_await acceptor.async_accept(noting(error));
      if (error) {
        log::warning("cannot accept a connection: {}", error.message());
        pause.expires_after(accept_retry_interval);
        co_await pause.async_wait(use_awaitable);
        continue;
      }
      std::ignore = socket.set_option(tcp::no_delay(true), error);
      asio::co_spawn(loop, serve(std::move(socket)), asio::detached);
    }
  }

  awaitable<void> tick() {
    asio::steady_timer timer(loop);
    for (;;) {
      timer.expires_after(tick_interval);
      co_await timer.async_wait(use_awaitable);
      try {
        service.tick();
      } catch (const std::exception& error) {
        log::error("{}", error.what());
      }
    }
  }
};

HttpServer::HttpServer(const Address& listen, Service& service) : state_(new State{.service = service}) {
  try {
    tcp::resolver resolver(state_->loop);
    const tcp::endpoint endpoint =
        *resolver.resolve(listen.host, std::to_string(listen.port), tcp::resolver::passive).begin();
    state_->acceptor = tcp::acceptor(state_->loop, endpoint);
  } catch (const boost::system::system_error& error) {
    throw InputError(formatted("cannot listen on {}: {}", listen.authority(), error.code().message()),
                     "choose another address with --listen");
  }
}

HttpServer::~HttpServer() {
  state_->blocking.join();
}

Address HttpServer::address() const {
  const tcp::endpoint endpoint = state_->acceptor.local_endpoint();
  return {.host = endpoint.address().to_string(), .port = endpoint.port()};
}

bool HttpServer::is_loopback() const {
  return state_->acceptor.local_endpoint().address().is_loopback();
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
