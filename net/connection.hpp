#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/thread_pool.hpp>
#include <list>

#include "net/channel.hpp"
#include "net/http.hpp"

// Private to this folder.

namespace gpumatrix::net {

/// What a server's connections share.
struct Site {
  Service& service;
  boost::asio::thread_pool& blocking;
  /// Null for plain HTTP.
  std::shared_ptr<TlsContext> tls;
  std::size_t max_busy = 0;
  /// The connections that are serving an authenticated request, and the rest, longest idle first.
  std::size_t busy = 0;
  std::list<Channel::Socket*> spare;
};

/// Answers a client's requests, until it goes or is too slow.
boost::asio::awaitable<void> serve_connection(Channel::Socket socket, std::shared_ptr<Site> site);

}  // namespace gpumatrix::net
