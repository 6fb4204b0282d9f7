#include "worker/isolation/sandbox.hpp"

#include "core/files/paths.hpp"
#include "core/files/scratch.hpp"
#include "core/process/small_keeper.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"
#include "worker/isolation/enclosure.hpp"

namespace gpumatrix::worker {
namespace {

Mounts mounts_for(const SandboxOptions& options) {
  Mounts mounts;
  if (options.whole_machine) {
    for (const fs::path& folder : entries_matching("/", "*")) {
      // The worker may itself be in a job.
      if (folder != "/proc" && folder != Enclosure::mount_point) {
        mounts.add(folder, Mounts::Access::write);
      }
    }
  } else {
    mounts.add_system();
  }
  for (const fs::path& path : options.readable) {
    mounts.add(path, Mounts::Access::read);
  }
  for (const fs::path& path : options.writable) {
    mounts.add(path, Mounts::Access::write);
  }
  return mounts;
}

/// Runs a script as a job, and returns what went wrong.
std::string trouble_with(const Sandbox& sandbox, const fs::path& folder, const Strings& script) {
  std::string output;
  try {
    const ScratchFolder attempt(folder, "trial");
    const Enclosure enclosure(sandbox, attempt.path());
    Command command{.arguments = {"bash", "-c"}, .folder = enclosure.inside(), .environment = {}};
    std::ranges::copy(script, std::back_inserter(command.arguments));
    enclosure.confine(command, {}, {});
    if (run_process(command, {}, [&](std::string_view bytes) { output += bytes; }).succeeded()) {
      return {};
    }
  } catch (const std::runtime_error& error) {
    output = output.empty() ? error.what() : output;
  }
  return output.empty() ? "it failed without a word" : join(split(output, "\n"), " ");
}

/// With no sandbox to hide them, only their modes keep the user from these.
void require_user_is_kept_out(const Sandbox& sandbox, const SandboxOptions& options, const fs::path& folder) {
  Strings script{
      R"(for path; do test ! -r "$path" -a ! -x "$path" || { echo "they could read $path"; exit 1; }; done)",
      "trial"};
  for (const fs::path& path : sandbox.hidden) {
    if (!is_within(folder, fs::weakly_canonical(path))) {
      script.push_back(path);
    }
  }
  if (const std::string trouble = trouble_with(sandbox, folder, script); !trouble.empty()) {
    throw InputError(formatted("jobs cannot run safely as {}: {}", options.job_user, trouble),
                     "that user must be able to reach the work folder, and not the token, the secrets or "
                     "what --hide names");
  }
}

}  // namespace

Sandbox Sandbox::set_up(const SandboxOptions& options, const fs::path& folder) {
  Sandbox sandbox{.whole_machine = options.whole_machine,
                  .mounts = mounts_for(options),
                  .keeper = write_small_keeper(folder)};
  for (const fs::path& path : options.hidden) {
    sandbox.hidden.push_back(fs::absolute(path));
  }
  if (!options.job_user.empty()) {
    sandbox.user = JobUser::named(options.job_user);
    fs::permissions(folder, fs::perms::others_exec, fs::perm_options::add);
  }
  if (options.use_bubblewrap) {
    sandbox.bubblewrap = find_program("bwrap").value_or("");
    sandbox.bubblewrap_trouble =
        sandbox.bubblewrap.empty() ? "bwrap is not installed" : trouble_with(sandbox, folder, {":"});
  }
  if (!sandbox.bubblewrap_trouble.empty()) {
    sandbox.bubblewrap.clear();
  }
  if (sandbox.user && sandbox.bubblewrap.empty()) {
    require_user_is_kept_out(sandbox, options, folder);
  }
  return sandbox;
}

bool Sandbox::hides(const fs::path& path) const {
  std::error_code unreachable;
  const fs::path real = fs::weakly_canonical(path, unreachable);
  return !names().empty() && std::ranges::any_of(hidden, [&](const fs::path& place) {
    return is_within(real, fs::weakly_canonical(place));
  });
}

Strings Sandbox::names() const {
  Strings names;
  if (!bubblewrap.empty()) {
    names.emplace_back("bubblewrap");
  }
  if (user) {
    names.emplace_back("job-user");
  }
  return names;
}

}  // namespace gpumatrix::worker
