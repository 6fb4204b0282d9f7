#include "tests/support/program.hpp"

#include <csignal>

#include "core/text/format.hpp"
#include "worker/process/process.hpp"

namespace gpumatrix::test {
namespace {

worker::Command command_for(const Strings& arguments, const fs::path& folder, const Environment& added) {
  worker::Command command{.arguments = arguments, .folder = folder, .time_limit = std::chrono::minutes(8)};
  command.environment.erase("CUDA_VISIBLE_DEVICES");
  command.environment.erase("GPUMATRIX_SERVER");
  // No test may depend on, or disturb, a GPU that the machine happens to have.
  for (const Environment& layer : {with_gpus(""), added}) {
    for (const auto& [name, value] : layer) {
      command.environment[name] = value;
    }
  }
  return command;
}

}  // namespace

fs::path program_path() {
  return PROGRAM_PATH;
}

fs::path test_toolkit() {
  if (!fs::exists(TEST_TOOLKIT_PATH)) {
    throw std::runtime_error("GPUMATRIX_TEST_TOOLKIT names no toolkit; scripts/test sets one up");
  }
  return TEST_TOOLKIT_PATH;
}

std::string test_release() {
  static const std::string release =
      split(split(gpumatrix(Strings{"toolkits"} + toolkit_flags()).out, "\n").at(1), " ").at(0);
  return release;
}

Strings toolkit_flags() {
  return {"--no-search", "--toolkit", test_toolkit()};
}

Environment with_gpus(const std::string& cards) {
  return {{"LD_LIBRARY_PATH", FAKE_DRIVER_PATH}, {"FAKE_GPUS", cards}};
}

Strings operator+(Strings left, const Strings& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Json Outcome::json() const {
  if (!Json::accept(out)) {
    throw std::runtime_error(formatted("no JSON on stdout:\n{}\n{}", out, err));
  }
  return Json::parse(out);
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit " << outcome.code << "\n" << outcome.out << outcome.err;
}

Outcome run_command(const Strings& arguments, const fs::path& folder, const Environment& added) {
  const worker::Captured run = worker::capture(command_for(arguments, folder, added));
  return {.code = run.exit.timed_out ? -1 : run.exit.code.value_or(-1), .out = run.output, .err = run.errors};
}

Outcome gpumatrix(const Strings& arguments, const fs::path& folder, const Environment& added) {
  return run_command(Strings{program_path()} + arguments, folder, added);
}

Strings job_states(const Json& run) {
  Strings states;
  for (const Json& job : run.at("jobs")) {
    const std::string place = job.at("pool").is_null() ? job.at("kind") : job.at("pool");
    states.emplace_back(trim(formatted("{} {} {}", place, job.at("state").get<std::string>(),
                                       job.at("reason").get<std::string>())));
  }
  return states;
}

Background::Background(const Strings& arguments, const fs::path& folder, const Environment& added) {
  const Strings shell{"sh", "-c", R"(echo $$ >"$0.new" && mv "$0.new" "$0" && exec "$@")", files_ / "pid",
                      program_path()};
  files_.write("output", "");
  thread_ = std::jthread(
      [this, command = command_for(shell + arguments, folder, added)](const std::stop_token& stop) {
        File output = File::create(files_ / "output");
        ended_.set_value(worker::run_process(command, stop, [&](std::string_view bytes) {
                           output.write(bytes);
                         }).code.value_or(-1));
      });
  eventually([&] { return fs::exists(files_ / "pid"); });
}

bool Background::says(const std::string& text) const {
  const auto has_ended = [&] { return exit_code_.wait_for(Duration(0)) == std::future_status::ready; };
  eventually([&] { return has_ended() || output().contains(text); });
  return output().contains(text);
}

void Background::signal(int number) const {
  ::kill(std::stoi(files_.read("pid")), number);
}

}  // namespace gpumatrix::test
