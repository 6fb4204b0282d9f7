#include "core/protocol/worker_messages.hpp"

#include "core/binary/object/bytes.hpp"

namespace gpumatrix {
namespace {

constexpr std::uint64_t checksum_modulus = std::uint64_t{1} << 52U;

}  // namespace

bool WorkerInfo::offers_secret(const std::string& secret, const std::string& project) const {
  const auto projects = secret_projects.find(secret);
  return contains(secrets, secret) &&
         (projects == secret_projects.end() || contains(projects->second, project));
}

CaseChecksum CaseChecksum::of(std::string_view key) {
  const auto hash = value_at<std::uint64_t>(Digest::of(key).bytes());
  return {.count = 1, .sum = static_cast<std::int64_t>(hash % checksum_modulus)};
}

CaseChecksum& CaseChecksum::operator+=(const CaseChecksum& other) {
  // The numbers may come from a worker, so they are added in a way that cannot overflow.
  const auto add = [](std::int64_t left, std::int64_t right) {
    return static_cast<std::int64_t>((static_cast<std::uint64_t>(left) + static_cast<std::uint64_t>(right)) %
                                     checksum_modulus);
  };
  count = add(count, other.count);
  sum = add(sum, other.sum);
  return *this;
}

}  // namespace gpumatrix
