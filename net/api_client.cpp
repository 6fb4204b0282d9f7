#include "net/api_client.hpp"

#include <array>
#include <condition_variable>

#include "core/files/scratch.hpp"
#include "core/files/tar.hpp"
#include "core/text/format.hpp"

namespace gpumatrix::net {
namespace {

constexpr Duration first_pause{50};
constexpr Duration longest_pause{2000};

Problem problem_in(const Answer& answer) {
  Problem problem;
  try {
    problem = decode_json<Problem>(answer.body);
  } catch (const InputError&) {
    // A proxy, or another program on that port.
    problem.fix = "check that the address is a gpumatrix server's";
  }
  problem.status = answer.status;
  if (problem.detail.empty()) {
    problem.detail = formatted("the server answered with HTTP status {}", answer.status);
  }
  return problem;
}

}  // namespace

void pause_for(Duration pause, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
}

std::string ApiClient::send(Call call) {
  call.target = "/api/v1/" + call.target;
  call.headers["authorization"] = "Bearer " + token_;
  if (!worker_key_.empty()) {
    call.headers[worker_key_header] = worker_key_;
  }
  Answer answer = http_.send(call, stop_);
  if (!answer.ok()) {
    throw ApiError(problem_in(answer));
  }
  return std::move(answer.body);
}

void ApiClient::download(const std::string& target, const Artifact& artifact, const fs::path& folder) {
  const fs::path destination = prepare_path_below(folder, artifact.path);
  IncomingFile file(destination.parent_path());
  try {
    send({.target = target, .on_data = [&](std::string_view bytes) { file.write(bytes); }});
  } catch (const ConnectionError&) {
    // The server breaks off a file that it finds damaged, and says so only when asked again.
    struct Served {};
    try {
      send({.target = target, .on_data = [](std::string_view /*bytes*/) { throw Served(); }});
    } catch (const Served&) {
      throw ConnectionError(formatted("the download of {} broke off", artifact.path));
    }
    throw;
  }
  try {
    file.commit(artifact.sha256, destination);
  } catch (const InputError& error) {
    throw std::runtime_error(
        formatted("the server's copy of {} is damaged: {}", artifact.path, error.what()));
  }
  if (artifact.executable) {
    make_executable(destination);
  }
}

void ApiClient::persist(const std::function<void()>& action,
                        const std::function<void(const std::exception&)>& on_trouble) {
  for (Duration pause = first_pause;; pause = std::min(pause * 2, longest_pause)) {
    try {
      action();
      return;
    } catch (const ConnectionError& error) {
      on_trouble(error);
    } catch (const ApiError& error) {
      // These come from a stalled network, from a proxy, or from a server that cannot write just now.
      if (!contains(std::array{408, 429, 502, 503, 504}, error.status())) {
        throw;
      }
      on_trouble(error);
    }
    pause_for(pause, stop_);
  }
}

}  // namespace gpumatrix::net
