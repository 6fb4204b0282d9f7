#pragma once

#include "worker/isolation/sandbox.hpp"

namespace gpumatrix::worker {

/// The folder that one job works in. This class also applies the worker's Sandbox to the job's commands.
class JobDirectory {
public:
  /// Where a job sees its folder under bubblewrap or in a container.
  static constexpr const char* mount_point = "/gpumatrix-job";

  /// Creates the job's folder inside `attempt_folder`, which must be empty and closed to other users. The
  /// worker keeps its files for the attempt, such as the log, in the rest of `attempt_folder`.
  JobDirectory(const Sandbox& sandbox, const fs::path& attempt_folder, bool for_container = false);
  /// Wraps the existing folder at `mount_point`. This is for use inside a job's container; see guest.hpp.
  explicit JobDirectory(const Sandbox& sandbox);

  /// Returns the folder's path as the worker sees it.
  [[nodiscard]] const fs::path& host_path() const { return host_path_; }
  /// Returns the folder's path as the job sees it. Under bubblewrap and in containers, every job sees the
  /// same path, so the absolute paths that a build embeds in its artifacts are still valid in its tests.
  [[nodiscard]] const fs::path& job_path() const { return job_path_; }
  /// Returns the folder that holds the job's source, as the worker sees it.
  [[nodiscard]] fs::path source() const { return host_path_ / "source"; }

  /// True if the job cannot use the worker's home folder. Its HOME is then `home` in the job's folder.
  [[nodiscard]] bool has_own_home() const;
  /// Returns the account that `--job-user` names, or an empty string if the job runs as the worker's user.
  [[nodiscard]] std::string job_user_name() const;

  /// Gives the job write access to a folder that outlives the job, such as a compiler cache. Returns the path
  /// at which the job sees that folder, or nullopt if the job cannot be given access.
  std::optional<fs::path> mount_writable(const fs::path& folder, const std::string& name);
  /// Returns the directory in which to keep folders that jobs share through mount_read_only(). Returns an
  /// empty path without bubblewrap, because nothing would then stop a job from writing to them.
  [[nodiscard]] fs::path cache_directory() const;
  /// Makes `folder` appear read-only under `name` in the job's folder.
  void mount_read_only(const fs::path& folder, const std::string& name);

  /// Makes the paths of `--expose-rw` read-only for this job, because other jobs read them.
  void distrust() { is_trusted_ = false; }

  /// Makes the `--job-user` account the owner of the folder, and returns the identity that the job must run
  /// as. Returns nullopt without that flag. Call this or confine() once the job's inputs are in place.
  [[nodiscard]] std::optional<Identity> transfer_to_job_user() const;
  /// Calls transfer_to_job_user(), and sets up `command` to run in the sandbox. Under bubblewrap, the command
  /// can use the device nodes in `devices`, and cannot see the paths in `hidden`.
  void confine(Command& command, const std::vector<fs::path>& devices, const Strings& hidden) const;

  /// Rewrites the absolute symlinks that the job made under `subfolder`, so that they lead to the same files
  /// from outside the sandbox. Call this after the job has ended.
  void retarget_links(const std::string& subfolder) const;

private:
  [[nodiscard]] Strings bubblewrap_command(const std::vector<fs::path>& devices, const Strings& hidden) const;

  const Sandbox& sandbox_;
  fs::path host_path_;
  fs::path job_path_;
  bool is_container_;
  bool is_trusted_ = true;
  std::optional<JobGroup> group_;
  /// The bubblewrap arguments for the folders given to mount_writable() and mount_read_only().
  Strings shared_mounts_;
};

}  // namespace gpumatrix::worker
