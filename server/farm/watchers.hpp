#pragma once

#include <functional>
#include <map>
#include <memory>

namespace gpumatrix::server {

/// A watch lasts as long as this does.
using Watch = std::shared_ptr<void>;

/// Callbacks by key. A callback must not add or end a watch.
template <class Key, class... Arguments>
class Watchers {
public:
  [[nodiscard]] Watch watch(const Key& key, std::function<void(Arguments...)> callback) {
    return {nullptr, [this, at = callbacks_.emplace(key, std::move(callback))](void* /*unused*/) {
              callbacks_.erase(at);
            }};
  }

  void notify(const Key& key, Arguments... arguments) const {
    for (auto [at, end] = callbacks_.equal_range(key); at != end; ++at) {
      at->second(arguments...);
    }
  }

  [[nodiscard]] bool is_watched(const Key& key) const { return callbacks_.contains(key); }

private:
  std::multimap<Key, std::function<void(Arguments...)>> callbacks_;
};

}  // namespace gpumatrix::server
