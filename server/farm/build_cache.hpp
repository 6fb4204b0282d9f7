#pragma once

#include <map>

#include "server/store/store.hpp"

namespace gpumatrix::server {

/// Lets identical builds of a project run once. The key is the worker's to work out, since only it knows its
/// tools.
class BuildCache {
public:
  explicit BuildCache(Store& store) : store_(store) {}

  /// For a live attempt. Throws Refusal unless its job may use the cache.
  BuildOffer offer(const AttemptRecord& attempt, const Digest& key);
  /// Whether the attempt may download this, as part of a build to reuse.
  bool offers_file(const AttemptRecord& attempt, const Digest& digest);

  /// Call it in the transaction that stores the result.
  void record(const AttemptRecord& attempt, const JobRecord& job, const AttemptResult& result, Time now);
  /// The attempt has ended, in any way.
  void release(AttemptId attempt);

private:
  using Key = std::pair<std::string, std::string>;
  struct Builder {
    AttemptId attempt = 0;
    JobId job = 0;
  };

  std::string project_of(const JobRecord& job);
  /// The project whose builds it may reuse; nothing if its job may not.
  std::optional<std::string> cache_of(const AttemptRecord& attempt);
  std::optional<EarlierBuild> find(const std::string& project, const Digest& key);

  Store& store_;
  /// The builds that are being done, by project and key. A restart forgets them, and one may then be done
  /// twice.
  std::map<Key, Builder> builders_;
  std::map<AttemptId, Key> keys_;
};

}  // namespace gpumatrix::server
