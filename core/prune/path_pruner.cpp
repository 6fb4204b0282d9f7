#include "core/prune/path_pruner.hpp"

#include <sys/stat.h>

#include "core/binary/object/ar.hpp"
#include "core/prune/binary_pruner.hpp"
#include "core/prune/wheel_names.hpp"
#include "core/prune/wheel_rewriter.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// An error whose message already includes the file's name.
class NamedFileError : public InputError {
public:
  using InputError::InputError;
};

/// Prunes files and folders by one policy, and collects the results.
class PathPruner {
public:
  PathPruner(const PrunePolicy& policy, std::string wheel_label, PruneReport& report, std::stop_token stop)
      : policy_(policy), wheel_label_(std::move(wheel_label)), report_(report), stop_(std::move(stop)) {}

  /// Returns true if the file needed a change, and its pruned copy is at `output`.
  bool prune_file(const fs::path& input, const std::string& name, const fs::path& output, FileOrigin origin) {
    try {
      const bool is_changed = prune_by_kind(input, name, output, origin);
      if (is_changed) {
        fs::permissions(output, fs::status(input).permissions());
      }
      return is_changed;
    } catch (const NamedFileError&) {
      throw;
    } catch (const InputError& error) {
      throw NamedFileError(formatted("{}: {}", name, error.what()), error.fix());
    } catch (const std::system_error& error) {
      throw NamedFileError(error.what());
    }
  }

  /// Copies a folder with its links and modes, and prunes the files in it.
  void prune_folder(const fs::path& input, const std::string& name, const fs::path& output) {
    std::vector<fs::path> paths;
    walk_whole_tree(input, [&](const fs::directory_entry& entry) {
      paths.push_back(entry.path().lexically_relative(input));
      return true;
    });
    std::ranges::sort(paths);
    fs::create_directory(output);
    for (const fs::path& path : paths) {
      throw_if_read_stopped(stop_);
      const fs::file_status status = fs::symlink_status(input / path);
      if (fs::is_symlink(status)) {
        fs::copy_symlink(input / path, output / path);
      } else if (fs::is_directory(status)) {
        fs::create_directory(output / path);
      } else if (fs::is_regular_file(status)) {
        add_to_folder(input / path, fs::path(name) / path, output / path);
      } else {
        throw InputError(formatted("{} is not a file, a folder or a link", (fs::path(name) / path).string()));
      }
    }
    // Set the folders' modes last, because a folder may be read-only.
    for (const fs::path& path : std::views::reverse(paths)) {
      if (fs::is_directory(fs::symlink_status(input / path))) {
        fs::permissions(output / path, fs::status(input / path).permissions());
      }
    }
    fs::permissions(output, fs::status(input).permissions() | fs::perms::owner_all);
  }

private:
  bool prune_by_kind(const fs::path& input, const std::string& name, const fs::path& output,
                     FileOrigin origin) {
    const File file = File::open(input);
    const Bytes bytes(file, stop_);
    const FileKind kind = classify_file(name, bytes.peek(0, Binary::bytes_to_recognize), origin);
    if (bytes.peek(0, thin_ar_magic.size()) == thin_ar_magic) {
      if (origin == FileOrigin::named) {
        throw InputError("the file is a thin archive, which contains only the names of its objects",
                         "prune the objects themselves");
      }
      return false;
    }
    if (kind == FileKind::binary) {
      return prune_binary(bytes, name, output, policy_, report_, stop_);
    }
    if (kind == FileKind::zip && name.ends_with(".whl") && !is_in_wheel_) {
      return prune_wheel(input, name, output);
    }
    if (kind == FileKind::damaged) {
      throw CorruptFile("the file is truncated or corrupt: its content does not match its extension");
    }
    if (origin == FileOrigin::named) {
      throw InputError("only executables, libraries, objects, fatbins, wheels and folders can be pruned",
                       kind == FileKind::ordinary ? "" : "prune the files before packaging them");
    }
    // A file such as data.json.gz is not worth a note.
    const bool is_plain_stream = kind == FileKind::tar_or_compressed && !has_tar_name(name);
    if (kind != FileKind::ordinary && kind != FileKind::unreadable_ptx && !is_plain_stream) {
      report_.notes.push_back(
          {.kind = PruneNote::Kind::package,
           .name = name,
           .text = "left alone, because it is a package or an archive that cannot be pruned"});
    }
    return false;
  }

  bool prune_wheel(const fs::path& input, const std::string& name, const fs::path& output) {
    const auto prune_member = [&](const std::string& path, const fs::path& content,
                                  const fs::path& replacement) {
      return prune_file(content, formatted("{}!{}", name, path), replacement, FileOrigin::found);
    };
    is_in_wheel_ = true;
    const WheelChanges changes = rewrite_wheel(input, output, wheel_label_, prune_member, stop_);
    is_in_wheel_ = false;
    if (changes.is_changed && changes.lost_signature) {
      report_.notes.push_back({.kind = PruneNote::Kind::signature,
                               .name = name,
                               .text = "the signature of RECORD was removed; sign the wheel again"});
    }
    return changes.is_changed;
  }

  void add_to_folder(const fs::path& input, const std::string& name, fs::path output) {
    if (!wheel_label_.empty() && name.ends_with(".whl")) {
      output.replace_filename(labelled_wheel_name(output.filename(), wheel_label_));
    }
    struct stat status{};
    if (::stat(input.c_str(), &status) != 0) {
      throw_errno("read " + name);
    }
    if (const auto [first, is_new] = copies_.try_emplace({status.st_dev, status.st_ino}, output); !is_new) {
      fs::create_hard_link(first->second, output);
    } else if (!prune_file(input, name, output, FileOrigin::found)) {
      fs::copy_file(input, output, fs::copy_options::overwrite_existing);
    }
  }

  const PrunePolicy& policy_;
  std::string wheel_label_;
  PruneReport& report_;
  std::stop_token stop_;
  bool is_in_wheel_ = false;
  /// The copy of each file of a folder by its device and inode, so that hard links stay hard links.
  std::map<std::pair<dev_t, ino_t>, fs::path> copies_;
};

}  // namespace

PrunedCopy::PrunedCopy(PruneInput input, const fs::path& folder, const PrunePolicy& policy,
                       const std::stop_token& stop)
    : input_(std::move(input)), scratch_(folder, ".pruning"), copy_(scratch_.path() / "copy") {
  PathPruner pruner(policy, input_.wheel_label, report_, stop);
  if (fs::is_directory(input_.path)) {
    pruner.prune_folder(input_.path, input_.name, copy_);
    report_.is_changed = true;
  } else if (fs::exists(input_.path) && !fs::is_regular_file(input_.path)) {
    throw InputError(input_.name + " is not a file or a folder");
  } else {
    report_.is_changed = pruner.prune_file(input_.path, input_.name, copy_, input_.origin);
  }
}

void PrunedCopy::commit(const fs::path& destination) const {
  if (!report_.is_changed) {
    fs::copy_file(input_.path, copy_, fs::copy_options::overwrite_existing);
  }
  fs::rename(copy_, destination);
}

std::int64_t total_size(const fs::path& path) {
  if (!fs::is_directory(path)) {
    return static_cast<std::int64_t>(fs::file_size(path));
  }
  std::uintmax_t total = 0;
  walk_whole_tree(path, [&](const fs::directory_entry& entry) {
    total += fs::is_regular_file(entry.symlink_status()) ? entry.file_size() : 0;
    return true;
  });
  return static_cast<std::int64_t>(total);
}

}  // namespace gpumatrix
