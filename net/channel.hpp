#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <memory>

#include "core/files/file.hpp"

// Private to this folder.

namespace gpumatrix::net {

/// Certificates and settings, shared by connections. TLS 1.2 is the oldest that either side speaks.
struct TlsContext;

/// Both files are PEM. Throws InputError.
std::shared_ptr<TlsContext> server_tls(const fs::path& certificates, const fs::path& key);
/// It trusts `ca_file` alone, or the system's roots if that is empty. Throws InputError.
std::shared_ptr<TlsContext> client_tls(const fs::path& ca_file);

/// A TCP connection, with TLS over it after a handshake. One type serves for both, so that the code that
/// speaks HTTP is compiled once. One read and one write may be pending at a time.
class Channel {
public:
  using Socket = boost::asio::ip::tcp::socket;
  using executor_type = Socket::executor_type;  // NOLINT(readability-identifier-naming): Asio's name.

  explicit Channel(Socket socket);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  Socket& socket() { return socket_; }
  executor_type get_executor() { return socket_.get_executor(); }

  /// A client gives the `host` that the certificate must be for, and a server none.
  template <class Token>
  auto async_handshake(TlsContext& context, const std::string& host, Token&& token) {
    return initiate(std::forward<Token>(token),
                    [this, &context, host](Done done) { handshake(context, host, std::move(done)); });
  }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& buffers, Token&& token) {
    const boost::asio::mutable_buffer first = *boost::asio::buffer_sequence_begin(buffers);
    return initiate(std::forward<Token>(token),
                    [this, first](Done done) { read_some(first, std::move(done)); });
  }

  template <class Token>
  auto async_write_all(std::string_view bytes, Token&& token) {
    return initiate(std::forward<Token>(token),
                    [this, bytes](Done done) { write_all(bytes, std::move(done)); });
  }

  /// Why the handshake refused the peer's certificate; empty if it did not.
  [[nodiscard]] std::string distrust() const;

private:
  using Signature = void(boost::system::error_code, std::size_t);
  using Done = std::move_only_function<Signature>;
  struct Tls;

  template <class Token, class Start>
  static auto initiate(Token&& token, Start start) {
    return boost::asio::async_initiate<Token, Signature>(std::move(start), token);
  }

  void handshake(TlsContext& context, const std::string& host, Done done);
  void read_some(boost::asio::mutable_buffer buffer, Done done);
  void write_all(std::string_view bytes, Done done);

  Socket socket_;
  std::unique_ptr<Tls> tls_;
};

}  // namespace gpumatrix::net
