#pragma once

#include "server/store/database.hpp"

namespace gpumatrix::server {

/// A commit status or a webhook that has not been delivered.
struct Message {
  std::int64_t id = 0;
  /// Its name in the config.
  std::string destination;
  /// A later message of the same subject takes its place.
  std::string subject;
  /// What goes after the destination's URL.
  std::string path;
  std::string body;
  int tries = 0;
  Time created_at;
};

class Outbox {
public:
  explicit Outbox(Database& database) : database_(database) {}

  void add(const Message& message);
  /// The oldest of those that are due.
  std::optional<Message> next(const std::string& destination, Time now);
  void postpone(const Message& message, Time until);
  /// Holds back all of a destination's messages, those that are added meanwhile too.
  void postpone_all(const std::string& destination, Time until);
  void remove(const Message& message);

  /// By destination.
  std::map<std::string, std::int64_t> counts();

private:
  Database& database_;
};

}  // namespace gpumatrix::server
