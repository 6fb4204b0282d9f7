#include "cli/flags/run_flags.hpp"

namespace gpumatrix::cli {

void RunFlags::declare(Command& command) {
  command.option("MATRIX", "", &matrix, "The matrix file, or its folder (default: gpumatrix.yaml)");
  command.option("--source", "DIR", &source,
                 "The source folder to build (default: the matrix file's folder)");
  command.option("--git", "URL", &git, "Build a git repository instead of a folder");
  command.option("--ref", "REF", &ref, "The branch, tag or commit for --git (default: HEAD)");
  command.option("--tier", "NAME", &tiers,
                 "Also run the jobs that the matrix marks with this 'tier', such as nightly (repeatable)");
  command.option("--only", "GLOB", &only,
                 "Run only matrix entries whose id matches; 'gpumatrix check' lists ids (repeatable)");
  command.option("--env", "NAME=VALUE", &env,
                 "Give every job this environment variable; not for secrets (repeatable)");
  command.option("--tag", "NAME", &tag,
                 "The git tag to record (default: the CI job's tag, or a tag of the commit)");
  command.flag("--no-gpu", no_gpu, "Skip the tests that need a GPU");
  command.flag("--no-cache", no_cache, "Do not reuse the results of earlier builds");
  command.flag("--force", force, "Run even if 'gpumatrix check' finds errors in the matrix");
  command.flag("--fail-fast", fail_fast, "Stop the run as soon as a job fails, unless it is allowed to fail");
  command.flag("--strict", strict,
               "Fail jobs that pass but verify little, such as a test that launches no kernel");
}

void RunFlags::declare_submit_flags(Command& command) {
  command.option("--branch", "NAME", &branch,
                 "The branch to record (default: --ref, the CI job's branch, or the current branch)");
  command.option("--base", "BRANCH", &base,
                 "Compare with this branch's latest run (default: the pull request's target, or --branch)");
  command.option("--repository", "NAME", &repository,
                 "Where to post the commit status, as github.com/OWNER/NAME (default: the CI job's repo)");
  command.option("--commit", "SHA", &commit,
                 "The commit that the source folder contains (default: the CI job's commit, or HEAD)");
  command.option("--priority", "N", &priority,
                 "Queue priority, -100 to 100; higher runs first (default: from the matrix, or 0)");
  command.flag("--supersede", supersede,
               "Cancel unfinished runs that have the same project, branch and job selection");
  command.flag("--untrusted", untrusted,
               "Treat the code as hostile: give it no secrets, and let it change no cache or badge");
}

}  // namespace gpumatrix::cli
