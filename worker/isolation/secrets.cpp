#include "worker/isolation/secrets.hpp"

namespace gpumatrix::worker {
namespace {

/// A lone brace of a JSON key file is no secret, and masking it would garble the log.
constexpr std::size_t shortest_line = 4;

}  // namespace

Masker::Masker(const Strings& values) {
  for (const std::string& value : values) {
    if (!trim(value).empty()) {
      add_unique(values_, std::string(trim(value)));
    }
    for (const std::string& line : split(value, "\r\n")) {
      if (trim(line).size() >= shortest_line) {
        add_unique(values_, std::string(trim(line)));
      }
    }
  }
}

std::string Masker::pass(std::string_view bytes) {
  held_ += bytes;
  std::size_t safe = held_.size();
  for (const std::string& value : values_) {
    for (std::size_t at = held_.size() - std::min(held_.size(), value.size() - 1); at < safe; ++at) {
      if (value.starts_with(std::string_view(held_).substr(at))) {
        safe = at;
      }
    }
  }
  return release(safe);
}

std::string Masker::finish() {
  return release(held_.size());
}

std::string Masker::mask(std::string_view text) const {
  Masker fresh = *this;
  fresh.held_ = text;
  fresh.masked_ = 0;
  return fresh.finish();
}

std::string Masker::release(std::size_t count) {
  // Secrets may overlap, so all are found before any is replaced.
  std::vector<std::pair<std::size_t, std::size_t>> spans;
  for (const std::string& value : values_) {
    for (std::size_t at = held_.find(value); at < count; at = held_.find(value, at + 1)) {
      spans.emplace_back(at, at + value.size());
    }
  }
  std::ranges::sort(spans);
  std::string shown;
  std::size_t done = masked_;
  for (const auto& [start, end] : spans) {
    if (start >= done) {
      shown.append(held_, done, start - done).append("***");
    }
    done = std::max(done, end);
  }
  if (done < count) {
    shown.append(held_, done, count - done);
  }
  masked_ = std::max(done, count) - count;
  held_.erase(0, count);
  return shown;
}

}  // namespace gpumatrix::worker
