#pragma once

#include "core/protocol/client_messages.hpp"
#include "core/protocol/json.hpp"
#include "net/http_client.hpp"

namespace gpumatrix::net {

/// A server's address, and the secrets with which a client authenticates to it.
struct Credentials {
  Address server;
  std::string token;
  /// The secret that distinguishes a worker from others with the same token. Empty for any other client.
  std::string worker_key;
};

/// Thrown when the server responds with an error status.
class ApiError : public std::runtime_error {
public:
  explicit ApiError(Problem problem) : std::runtime_error(problem.detail), problem_(std::move(problem)) {}
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] int status() const { return problem_.status; }

private:
  Problem problem_;
};

/// Makes authenticated calls to the routes under /api/v1. Throws ApiError, ConnectionError or Interrupted.
class ApiClient {
public:
  /// Called with the error before each retry. It can throw to stop the retries.
  using RetryHandler = std::function<void(const std::exception&)>;

  explicit ApiClient(const Credentials& credentials, std::stop_token stop = {})
      : http_(credentials.server),
        token_(credentials.token),
        worker_key_(credentials.worker_key),
        stop_(std::move(stop)) {}

  /// Sends a call whose `target` is relative to /api/v1, and returns the response body.
  std::string send(Call call);

  /// Sends a call, and decodes the response body as JSON.
  template <class Reply>
  Reply receive(Call call) {
    return decode_json<Reply>(send(std::move(call)));
  }

  template <class Reply>
  Reply get(const std::string& target) {
    return receive<Reply>({.target = target});
  }

  /// Fetches every page of a list, and returns all the items.
  template <class Item>
  std::vector<Item> list(const std::string& target) {
    std::vector<Item> items;
    std::optional<std::string> cursor = "";
    while (cursor) {
      auto page = get<Page<Item>>(target + (target.contains('?') ? "&" : "?") +
                                  "limit=1000&cursor=" + encode_path(*cursor));
      std::ranges::move(page.items, std::back_inserter(items));
      cursor = page.next;
    }
    return items;
  }

  /// Streams an artifact to its path below `folder`. The file appears there only if it has the expected hash.
  /// An interrupted transfer is resumed where it stopped.
  void download(const std::string& target, const Artifact& artifact, const fs::path& folder,
                const RetryHandler& on_retry);

  /// Runs `action`, and retries it with exponential backoff for as long as the server is unreachable or
  /// reports a temporary error.
  void with_retries(const std::function<void()>& action, const RetryHandler& on_retry);

  void set_stop_token(std::stop_token stop) { stop_ = std::move(stop); }

private:
  HttpClient http_;
  std::string token_;
  std::string worker_key_;
  std::stop_token stop_;
};

/// Sleeps for `pause`, or until a stop is requested.
void pause_for(Duration pause, const std::stop_token& stop);

/// Returns a call whose body is `message` as JSON.
template <class Message>
Call json_call(const std::string& method, const std::string& target, const Message& message) {
  return {.method = method,
          .target = target,
          .headers = {{"content-type", "application/json"}},
          .body = encode_json(message)};
}

}  // namespace gpumatrix::net
