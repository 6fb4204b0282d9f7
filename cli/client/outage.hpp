#pragma once

#include <functional>
#include <optional>

#include "core/text/units.hpp"

namespace gpumatrix::cli {

/// The error callback for ApiClient::with_retries. It reports a server outage once, and stops the retries if
/// the outage lasts for ten minutes.
class OutageHandler {
public:
  /// Reports outages on stderr.
  OutageHandler();
  explicit OutageHandler(std::function<void(const std::string&)> report) : report_(std::move(report)) {}

  /// Records a failed request. Throws ConnectionError if the outage has lasted too long.
  void operator()(const std::exception& error);
  /// Records that the server has responded, so that the next failure starts a new outage.
  void reset() { started_at_.reset(); }

private:
  std::function<void(const std::string&)> report_;
  std::optional<Time> started_at_;
};

}  // namespace gpumatrix::cli
