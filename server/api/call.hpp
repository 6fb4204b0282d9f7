#pragma once

#include "core/protocol/json.hpp"
#include "core/text/format.hpp"
#include "net/http_server.hpp"
#include "server/api/public_access.hpp"
#include "server/api/watched_runs.hpp"
#include "server/launch/launch_manager.hpp"
#include "server/notify/notifier.hpp"

namespace gpumatrix::server {

/// The parts of the server that handlers use. Work that runs off the event loop may only use `farm_handle`,
/// `farm.projects()`, `named_pools`, `store.blobs` and `store.open_reader()`.
struct Services {
  Farm& farm;
  const FarmHandle& farm_handle;
  WatchedRuns& watched_runs;
  Store& store;
  const Notifier& notifier;
  LaunchManager& launch_manager;
  std::span<const Pool> named_pools;
  PublicAccess public_access;
};

/// A request that has been routed and authorized. The accessors throw InputError for a malformed value.
struct Call : Services {
  net::Request request;
  /// The caller's token. Its id is 0 for an anonymous visitor.
  Token token;
  /// The values of the route's `{placeholders}`, in order.
  Strings arguments;
  /// The query parameters that the handler has read. ignored_parameters() reports all others.
  mutable std::set<std::string, std::less<>> known_parameters;

  /// Parses the first `{placeholder}` of the route as a numeric id.
  [[nodiscard]] std::int64_t id() const;
  /// Parses the last `{placeholder}` of the route as a numeric id.
  [[nodiscard]] std::int64_t last_id() const;
  /// Parses the last `{placeholder}` of the route as a SHA-256 hash.
  [[nodiscard]] Digest digest() const;

  // These functions read a query parameter. A missing parameter yields an empty string, nullopt or false.
  [[nodiscard]] std::string text(std::string_view parameter) const;
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view parameter) const;
  [[nodiscard]] std::optional<Digest> hash(std::string_view parameter) const;
  [[nodiscard]] bool flag(std::string_view parameter) const;

  /// Returns the page size: the `limit` parameter, or its default.
  [[nodiscard]] std::int64_t limit() const;
  /// Returns the id below which the requested page starts, for a list that is sorted by descending id. This
  /// is the `cursor` parameter, or the largest integer for the first page.
  [[nodiscard]] std::int64_t before() const;

  /// Returns the names of the request's query parameters that the handler has not read, separated by commas.
  /// The result is empty if there are none.
  [[nodiscard]] std::string ignored_parameters() const;
};

/// These return the run or the job that the route names. They throw an HTTP 404 error if there is none.
RunSummary find_run(const Call& call);
JobRecord find_job(const Call& call);

template <class Message>
net::Response json_response(const Message& message, int status = 200) {
  return {.status = status,
          .headers = {{"content-type", "application/json"}},
          .body = encode_json(message) + "\n"};
}

/// Responds with one page of `items`. Pass more than `call.limit()` items if there is a next page; the extra
/// items are not sent. `cursor_of` computes the next page's cursor from the last item of this page.
template <class Item, class CursorOf>
net::Response page_response(const Call& call, std::vector<Item> items, CursorOf cursor_of) {
  Page<Item> page{.items = std::move(items)};
  if (std::ssize(page.items) > call.limit()) {
    page.items.resize(static_cast<std::size_t>(call.limit()));
    page.next = formatted("{}", std::invoke(cursor_of, page.items.back()));
  }
  return json_response(page);
}

/// Responds with the page of `items` that follows the request's `cursor` parameter. `items` is the whole
/// list, and must be sorted by the string that `key_of` returns.
template <class Item, class KeyOf>
net::Response sorted_page_response(const Call& call, std::vector<Item> items, KeyOf key_of) {
  items.erase(items.begin(), std::ranges::upper_bound(items, call.text("cursor"), {}, key_of));
  return page_response(call, std::move(items), key_of);
}

/// Responds with the page of `items` that follows the request's `cursor` parameter, which is the number of
/// items to skip. `items` is the whole list.
template <class Item>
net::Response offset_page_response(const Call& call, std::vector<Item> items) {
  const std::int64_t skipped = std::min(call.number("cursor").value_or(0), std::ssize(items));
  items.erase(items.begin(), items.begin() + skipped);
  return page_response(call, std::move(items), [&](const Item& /*last*/) { return skipped + call.limit(); });
}

/// Runs `work` on another thread, and then passes its result to `finish`, which builds the response on the
/// event loop. The Call and the request body stay alive until then.
template <class Work, class Finish>
net::Response in_background(Work work, Finish finish, net::ThreadPool pool = net::ThreadPool::compute) {
  const auto result = std::make_shared<std::invoke_result_t<Work>>();
  net::Deferred deferred{.pool = pool};
  deferred.work = [result, work = std::move(work)] { *result = work(); };
  deferred.finish = [result, finish = std::move(finish)] { return finish(std::move(*result)); };
  return {.deferred = std::move(deferred)};
}

/// Runs `work` on another thread, and sends the response that it returns.
template <class Work>
net::Response in_background(Work work) {
  return in_background(std::move(work), [](net::Response response) { return response; });
}

inline net::Response no_content() {
  return {.status = 204};
}

}  // namespace gpumatrix::server
