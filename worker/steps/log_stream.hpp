#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "worker/steps/attempt_link.hpp"

namespace gpumatrix::worker {

/// A job's output on its way to the server. It goes through a file, and another thread sends it, so a slow
/// or absent server neither stalls the job nor fills the memory.
class LogStream {
public:
  LogStream(const net::Credentials& credentials, AttemptId attempt, const fs::path& spool,
            const std::stop_token& stop);

  void write(std::string_view bytes);
  /// Returns when the server has all of it. Throws what kept it from that.
  void finish();
  /// The start and the end of the output, where a cause is to be found.
  [[nodiscard]] std::string excerpt() const;

private:
  void send_all(const net::Credentials& credentials, AttemptId attempt, const std::stop_token& stop);

  File spool_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::int64_t written_ = 0;
  bool finishing_ = false;
  std::exception_ptr failure_;
  std::jthread sender_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace gpumatrix::worker
