#include "core/binary/walk.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>

#include "core/files/scratch.hpp"
#include "core/files/tar.hpp"
#include "core/text/format.hpp"
#include "core/text/glob.hpp"

namespace gpumatrix {
namespace {

/// A `.conda` in a zip in a tar is three deep.
constexpr int max_package_depth = 4;

/// An error that already names its file.
class PlacedError : public InputError {
public:
  using InputError::InputError;
};

bool is_zip(std::string_view start) {
  return start.starts_with("PK\3\4") || start.starts_with("PK\5\6");
}

bool is_package(std::string_view start) {
  constexpr std::size_t tar_magic_offset = 257;
  return is_zip(start) || start.starts_with("\x1F\x8B\x08") || start.starts_with("BZh") ||
         start.starts_with(
             "\xFD"
             "7zXZ") ||
         start.starts_with("\x28\xB5\x2F\xFD") ||
         (start.size() > tar_magic_offset && start.substr(tar_magic_offset).starts_with("ustar"));
}

bool has_name_like(const std::string& name, std::initializer_list<const char*> globs) {
  return std::ranges::any_of(globs, [&](const char* glob) { return glob_matches(glob, name); });
}

/// Mach-O and the attributes that macOS keeps beside a file, PE, LLVM's bitcode, and WebAssembly.
bool is_foreign(std::string_view start) {
  using namespace std::string_view_literals;
  return std::ranges::any_of(std::array{"\xCF\xFA\xED\xFE"sv, "\xCE\xFA\xED\xFE"sv, "\xCA\xFE\xBA\xBE"sv,
                                        "\0\5\x16\7"sv, "MZ"sv, "BC\xC0\xDE"sv, "\0asm"sv},
                             [&](std::string_view magic) { return start.starts_with(magic); });
}

/// A file whose name says that it is a binary, and whose start does not, has been damaged. A folder or a
/// package may also hold text under such a name, as a stand-in for a link, and objects of other tools.
bool is_damaged(const std::string& path, std::string_view start, bool was_named) {
  const std::string name = fs::path(path).filename();
  if (was_named) {
    const bool is_linker_script = start.contains("INPUT") || start.contains("GROUP");
    return !is_linker_script &&
           has_name_like(name, {"*.o", "*.a", "*.so", "*.so.[0-9]*", "*.elf", "*.cubin", "*.fatbin", "*.ptx",
                                "*.whl", "*.zip", "*.conda", "*.tar", "*.tgz", "*.tar.*z*"});
  }
  const bool is_text = !start.empty() && !start.contains('\0');
  return !is_text && !is_foreign(start) &&
         has_name_like(name, {"*.a", "*.so", "*.so.[0-9]", "*.so.[0-9]*[0-9]", "*.cubin", "*.fatbin", "*.whl",
                              "*.conda"});
}

class Package {
public:
  Package(const File& file, const std::string& name, std::string_view start)
      : reader_(archive_read_new(), archive_read_free) {
    if (is_zip(start)) {
      // The reader that needs the directory at the end, so that a zip that is cut short is an error.
      archive_read_support_format_zip_seekable(reader_.get());
    } else {
      archive_read_support_filter_gzip(reader_.get());
      archive_read_support_filter_bzip2(reader_.get());
      archive_read_support_filter_xz(reader_.get());
      archive_read_support_filter_zstd(reader_.get());
      archive_read_support_format_tar(reader_.get());
      if (!has_name_like(name, {"*.tar", "*.tar.*", "*.t?z"})) {
        archive_read_support_format_raw(reader_.get());
      }
    }
    check(archive_read_open_fd(reader_.get(), file.descriptor(), chunk_bytes));
  }

  /// The name of the next regular file.
  std::optional<std::string> next() {
    archive_entry* entry = nullptr;
    for (int status = 0; (status = archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF;) {
      // A warning here is about a name that the locale cannot show.
      check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
      if (const char* name = archive_entry_pathname(entry); archive_entry_filetype(entry) == AE_IFREG) {
        return name == nullptr ? "?" : name;
      }
    }
    return std::nullopt;
  }

  /// Empty at the member's end, where a zip's checksum is checked.
  std::string read() {
    std::string chunk(chunk_bytes, '\0');
    const la_ssize_t count = archive_read_data(reader_.get(), chunk.data(), chunk.size());
    check(count < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
    chunk.resize(static_cast<std::size_t>(count));
    return chunk;
  }

private:
  void check(int status) const {
    if (status != ARCHIVE_OK) {
      const char* cause = archive_error_string(reader_.get());
      throw CorruptFile(formatted("it is cut short or corrupt: {}",
                                  cause == nullptr ? "the package cannot be read" : cause));
    }
  }

  std::unique_ptr<archive, int (*)(archive*)> reader_;
};

class Walk {
public:
  Walk(bool deep, const BinaryVisitor& visit) : deep_(deep), visit_(visit) {}

  void visit_file(const fs::path& path, const std::string& name, int depth, bool was_named) {
    try {
      const File file = File::open(path);
      const Bytes bytes(file);
      const std::string start = bytes.peek(0, Binary::bytes_to_recognise);
      if (Binary::recognises(start)) {
        Binary binary(bytes, deep_);
        visit_(name, binary);
      } else if (is_package(start)) {
        visit_package(Package(file, name, start), name, depth + 1);
      } else if (is_damaged(name, start, was_named)) {
        throw CorruptFile("it is cut short or corrupt: it does not start as such a file does");
      }
    } catch (const PlacedError&) {
      throw;
    } catch (const InputError& error) {
      throw PlacedError(formatted("{}: {}", name, error.what()), error.fix());
    } catch (const std::system_error& error) {
      throw PlacedError(error.what());
    }
  }

  void visit_folder(const fs::path& folder, const std::string& name) {
    // libfoo.so and libfoo.so.1 are mostly links to one file.
    std::map<fs::path, fs::path> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (std::error_code broken_link; entry.is_regular_file(broken_link)) {
        fs::path& known = files[fs::canonical(entry.path())];
        known = known.empty() || !entry.is_symlink() ? entry.path() : known;
      }
    }
    for (const auto& [real, path] : files) {
      budget_ = {};
      visit_file(path, fs::path(name) / path.lexically_relative(folder), 0, false);
    }
  }

private:
  void visit_package(Package package, const std::string& name, int depth) {
    if (depth > max_package_depth) {
      throw InputError(formatted("packages are nested more than {} deep", max_package_depth));
    }
    const ScratchFolder scratch;
    while (const auto member = package.next()) {
      budget_.spend(1, 0);
      std::string chunk = package.read();
      const std::string_view start = std::string_view(chunk).substr(0, Binary::bytes_to_recognise);
      std::optional<File> copy =
          Binary::recognises(start) || is_package(start) || is_damaged(*member, start, false)
              ? std::optional(File::create(scratch.path() / "member"))
              : std::nullopt;
      for (; !chunk.empty(); chunk = package.read()) {
        budget_.spend(0, std::ssize(chunk));
        if (copy) {
          copy->write(chunk);
        }
      }
      if (copy) {
        visit_file(scratch.path() / "member", formatted("{}!{}", name, *member), depth, false);
      }
    }
  }

  bool deep_;
  const BinaryVisitor& visit_;
  /// Of the outermost package, with all that is nested in it.
  UnpackBudget budget_;
};

}  // namespace

void visit_binaries(const fs::path& path, const std::string& name, bool deep, const BinaryVisitor& visit) {
  Walk walk(deep, visit);
  if (fs::is_directory(path)) {
    walk.visit_folder(path, name);
  } else if (fs::exists(path) && !fs::is_regular_file(path)) {
    throw InputError(name + " is not a file or a folder");
  } else {
    walk.visit_file(path, name, 0, true);
  }
}

}  // namespace gpumatrix
