#include "worker/steps/log_stream.hpp"

namespace gpumatrix::worker {
namespace {

/// Each piece costs the server a commit, so a chatty job's lines are gathered for a moment.
constexpr Duration gather_time{100};
constexpr auto piece_bytes = static_cast<std::int64_t>(chunk_bytes);

}  // namespace

LogStream::LogStream(const net::Credentials& credentials, AttemptId attempt, const fs::path& spool,
                     const std::stop_token& stop)
    : spool_(File::create(spool)),
      sender_([this, credentials, attempt](const std::stop_token& own_stop) {
        try {
          send_all(credentials, attempt, own_stop);
        } catch (...) {
          failure_ = std::current_exception();
        }
      }),
      on_stop_(stop, [source = sender_.get_stop_source()]() mutable { source.request_stop(); }) {}

void LogStream::write(std::string_view bytes) {
  spool_.write(bytes);
  const std::scoped_lock lock(mutex_);
  written_ += std::ssize(bytes);
  changed_.notify_one();
}

void LogStream::finish() {
  {
    const std::scoped_lock lock(mutex_);
    finishing_ = true;
    changed_.notify_one();
  }
  sender_.join();
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

std::string LogStream::excerpt() const {
  return spool_.read_at(0) + spool_.read_at(std::max(piece_bytes, spool_.size() - piece_bytes));
}

void LogStream::send_all(const net::Credentials& credentials, AttemptId attempt,
                         const std::stop_token& stop) {
  AttemptLink link(credentials, attempt, stop);
  for (std::int64_t sent = 0;;) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return finishing_ || written_ > sent; })) {
      throw net::Interrupted();
    }
    changed_.wait_for(lock, stop, gather_time, [&] { return finishing_ || written_ - sent >= piece_bytes; });
    const std::int64_t count = std::min(written_ - sent, piece_bytes);
    lock.unlock();
    if (count == 0) {
      return;
    }
    const std::string bytes = spool_.read_at(sent, static_cast<std::size_t>(count));
    if (bytes.empty()) {
      throw std::runtime_error("the job's log file was cut short");
    }
    link.append_log(sent, bytes);
    sent += std::ssize(bytes);
  }
}

}  // namespace gpumatrix::worker
