#include "cli/support/browser.hpp"

#include <sys/wait.h>

#include <array>
#include <thread>

#include "core/text/format.hpp"
#include "worker/process/environment.hpp"
#include "worker/process/spawn.hpp"

namespace gpumatrix::cli {

void open_in_browser(const std::string& url, const fs::path& folder) {
  const std::string chosen = worker::own_variable("BROWSER");
  const bool has_desktop =
      !worker::own_variable("DISPLAY").empty() || !worker::own_variable("WAYLAND_DISPLAY").empty();
  const auto opener = worker::find_program(chosen.empty() ? "xdg-open" : chosen);
  if (!opener || (chosen.empty() && !has_desktop)) {
    return;
  }
  const fs::path page = folder / "dashboard.html";
  File file = File::create(page);
  fs::permissions(page, fs::perms::owner_read);
  file.write(formatted(R"(<!doctype html><meta http-equiv="refresh" content="0;url={}">)", url));
  // Under no keeper, since the browser must outlive us.
  const File nowhere = File::create("/dev/null");
  const pid_t pid = worker::spawn({*opener, page}, std::array{nowhere.descriptor(), nowhere.descriptor()},
                                  worker::own_environment());
  std::thread([pid] { ::waitpid(pid, nullptr, 0); }).detach();
}

}  // namespace gpumatrix::cli
