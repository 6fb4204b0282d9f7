#include "core/prune/wheel_rewriter.hpp"

#include <sys/stat.h>
#include <clocale>

#include "core/binary/binary.hpp"
#include "core/binary/package/file_kind.hpp"
#include "core/files/scratch.hpp"
#include "core/files/tar.hpp"
#include "core/prune/verify/comparison.hpp"
#include "core/prune/wheel_names.hpp"
#include "core/prune/zip_writer.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

constexpr std::size_t max_metadata_bytes = 16'000'000;

/// Returns the next chunk of some content, or an empty string at its end.
using Chunks = std::function<std::string()>;

/// Makes this thread use a UTF-8 locale while it exists. libarchive converts the names in a zip file to the
/// locale's encoding.
class Utf8Locale {
public:
  Utf8Locale() : locale_(::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), previous_(::uselocale(locale_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    ::uselocale(previous_);
    if (locale_ != nullptr) {
      ::freelocale(locale_);
    }
  }

private:
  locale_t locale_;
  locale_t previous_;
};

/// Returns the name of the wheel's `.dist-info` folder without that extension.
std::string find_stem(const fs::path& wheel) {
  const File file = File::open(wheel);
  ArchiveReader reader(file, ArchiveFormat::zip);
  Strings stems;
  while (const auto member = reader.next()) {
    if (std::string_view path = member->path;
        consume_suffix(path, ".dist-info/WHEEL") && !path.contains('/')) {
      stems.emplace_back(path);
    }
  }
  if (stems.size() != 1) {
    throw InputError(
        "the file is not a valid wheel: it must have exactly one .dist-info folder with a WHEEL file");
  }
  return stems.front();
}

/// A member as it was written.
struct WrittenMember {
  ArchiveEntry entry;
  Digest hash;
};

/// Copies the members of one wheel to another.
class WheelCopy {
public:
  WheelCopy(const fs::path& input, const fs::path& output, std::string label, std::stop_token stop)
      : stem_(find_stem(input)),
        label_(std::move(label)),
        stop_(std::move(stop)),
        scratch_(output.parent_path(), ".members"),
        input_(File::open(input)),
        output_(File::create(output)),
        reader_(input_, ArchiveFormat::zip),
        writer_(output_) {}

  WheelChanges copy(const MemberRewriter& rewrite) {
    WheelChanges changes{.is_changed = !label_.empty()};
    const std::string record_path = stem_ + ".dist-info/RECORD";
    ArchiveEntry record{.path = record_path, .type = ArchiveEntry::Type::file, .mode = S_IFREG | 0644};
    while (const auto member = reader_.next()) {
      budget_.spend(1, member->size);
      if (member->path == "?" || !is_utf8(member->path) || member->is_encrypted) {
        throw InputError("the wheel has a member that is encrypted, or whose name is not valid UTF-8");
      }
      if (member->path == record_path) {
        record.mode = member->mode;
      } else if (member->path == record_path + ".jws" || member->path == record_path + ".p7s") {
        changes.lost_signature = true;
      } else if (copy_member(*member, rewrite)) {
        changes.is_changed = true;
      }
    }
    add_text(record, record_ + record_line(new_path(record_path)));
    writer_.close();
    return changes;
  }

  [[nodiscard]] const std::vector<WrittenMember>& written() const { return written_; }

private:
  [[nodiscard]] std::string new_path(const std::string& path) const {
    return label_.empty() ? path : labelled_member_path(path, stem_, label_);
  }

  std::string read() {
    throw_if_read_stopped(stop_);
    return reader_.read();
  }

  /// Returns true if `rewrite` replaced the member.
  bool copy_member(ArchiveEntry member, const MemberRewriter& rewrite) {
    std::string chunk = read();
    const bool is_metadata = !label_.empty() && member.path == stem_ + ".dist-info/METADATA";
    const std::string_view start = std::string_view(chunk).substr(0, Binary::bytes_to_recognize);
    if (!is_metadata && classify_file(member.path, start, FileOrigin::found) == FileKind::ordinary) {
      add(member, [&] { return std::exchange(chunk, chunk.empty() ? "" : read()); });
      return false;
    }
    const fs::path original = scratch_.path() / "original";
    const fs::path replacement = scratch_.path() / "replacement";
    for (File extracted = File::create(original); !chunk.empty(); chunk = read()) {
      extracted.write(chunk);
    }
    if (is_metadata) {
      add_text(member, labelled_metadata(read_file(original, max_metadata_bytes), label_));
      return false;
    }
    const bool is_replaced = rewrite(member.path, original, replacement);
    File content = File::open(is_replaced ? replacement : original);
    member.size = content.size();
    add(member, [&] { return content.read(); });
    return is_replaced;
  }

  void add_text(ArchiveEntry member, std::string text) {
    member.size = std::ssize(text);
    add(member, [&] { return std::exchange(text, {}); });
  }

  void add(ArchiveEntry member, const Chunks& next_chunk) {
    member.path = new_path(member.path);
    writer_.add(member);
    Hasher hasher;
    for (std::string chunk = next_chunk(); !chunk.empty(); chunk = next_chunk()) {
      throw_if_read_stopped(stop_);
      hasher.add(chunk);
      writer_.write(chunk);
    }
    const Digest hash = hasher.finish();
    if (member.type == ArchiveEntry::Type::file) {
      record_ += record_line(member.path, hash, member.size);
    } else if (member.type == ArchiveEntry::Type::symbolic_link) {
      // Installers write a link as a file that holds its target.
      record_ += record_line(member.path, Digest::of(member.link_target), std::ssize(member.link_target));
    }
    written_.push_back({.entry = std::move(member), .hash = hash});
  }

  std::string stem_;
  std::string label_;
  std::stop_token stop_;
  ScratchFolder scratch_;
  File input_;
  File output_;
  ArchiveReader reader_;
  ZipWriter writer_;
  UnpackBudget budget_;
  /// The lines of the new RECORD so far.
  std::string record_;
  std::vector<WrittenMember> written_;
};

void verify_wheel(const fs::path& wheel, const std::vector<WrittenMember>& written,
                  const std::stop_token& stop) {
  const File file = File::open(wheel);
  ArchiveReader reader(file, ArchiveFormat::zip);
  for (const auto& [entry, hash] : written) {
    const std::optional<ArchiveEntry> found = reader.next();
    const std::string difference =
        formatted("its member {} does not read back as it was written", entry.path);
    require_proof(found && found->path == entry.path && found->mode == entry.mode &&
                      found->link_target == entry.link_target,
                  difference);
    Hasher hasher;
    for (std::string chunk = reader.read(); !chunk.empty(); chunk = reader.read()) {
      throw_if_read_stopped(stop);
      hasher.add(chunk);
    }
    require_proof(hasher.finish() == hash, difference);
  }
  require_proof(!reader.next(), "it has gained a member");
}

}  // namespace

WheelChanges rewrite_wheel(const fs::path& input, const fs::path& output, const std::string& label,
                           const MemberRewriter& rewrite, const std::stop_token& stop) {
  const Utf8Locale locale;
  WheelCopy wheel(input, output, label, stop);
  const WheelChanges changes = wheel.copy(rewrite);
  verify_wheel(output, wheel.written(), stop);
  return changes;
}

}  // namespace gpumatrix
