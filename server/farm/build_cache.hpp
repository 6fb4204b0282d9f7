#pragma once

#include <map>

#include "server/store/store.hpp"

namespace gpumatrix::server {

/// Lets a project reuse the result of an identical build. The worker computes the cache key, because only the
/// worker knows which tools it has. An untrusted run reads the cache, but never changes it.
class BuildCache {
public:
  explicit BuildCache(Store& store) : store_(store) {}

  /// Tells a running attempt whether to reuse an earlier build, wait for an identical build in progress, or
  /// build. Throws RequestError if the attempt's job may not use the cache.
  BuildOffer offer(const AttemptRecord& attempt, const Digest& key);
  /// True if the attempt may download this file because it is an artifact of a reusable build.
  bool offers_file(const AttemptRecord& attempt, const Digest& digest);

  /// Updates the cache from a build's result, and records how long the build took so that later runs can
  /// start the slowest builds first. Call this in the transaction that stores the result.
  void record(const AttemptRecord& attempt, const JobRecord& job, const AttemptResult& result, Time now);
  /// Forgets that this attempt is building, so that identical builds stop waiting for it. Call this whenever
  /// an attempt ends.
  void release(AttemptId attempt);

private:
  /// A project's name, and the cache key that a worker computed for a build.
  using Key = std::pair<std::string, std::string>;
  /// The attempt that is running a build.
  struct Builder {
    AttemptId attempt = 0;
    JobId job = 0;
  };

  std::string project_of(const JobRecord& job);
  /// Returns the project whose builds the attempt may reuse, or nothing if its job may not use the cache.
  std::optional<std::string> cache_project_of(const AttemptRecord& attempt);
  /// Returns the cached build with this key, provided that all of its artifacts are still stored.
  std::optional<EarlierBuild> find(const std::string& project, const Digest& key);

  Store& store_;
  /// The builds in progress. They are kept only in memory, so after a restart a build may run twice.
  std::map<Key, Builder> builders_;
  /// The key that each attempt in `builders_` is building, so that release() can find it.
  std::map<AttemptId, Key> keys_;
};

}  // namespace gpumatrix::server
