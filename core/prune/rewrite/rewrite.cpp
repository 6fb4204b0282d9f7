#include "core/prune/rewrite/rewrite.hpp"

#include "core/binary/object/ar.hpp"
#include "core/prune/rewrite/archive_index.hpp"
#include "core/prune/rewrite/elf_shrink.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// Returns the edit that replaces a fatbin with its kept images, or nothing if the fatbin stays as it is.
std::optional<Edit> compact(const Fatbin& fatbin, const FatbinChoice& choice, const ImageStore& store) {
  Edit edit{.position = fatbin.container.position(), .size = fatbin.container.size()};
  for (std::size_t index = 0; index < fatbin.images.size(); ++index) {
    const StoredImage& image = fatbin.images[index];
    if (!choice.keeps[index]) {
      continue;
    }
    if (choice.recompress && image.code && !image.zstd && image.can_unpack()) {
      if (std::string entry = image.zstd_entry(); entry.size() < image.stored_bytes) {
        edit.replacement.push_back(store(std::move(entry)));
        continue;
      }
    }
    edit.replacement.emplace_back(image.entry);
  }
  edit.replacement.insert(edit.replacement.begin(), fatbin_header(edit.new_size()));
  return edit.new_size() < edit.size ? std::optional(std::move(edit)) : std::nullopt;
}

/// Plans the rewrite of one binary.
class Rewriter {
public:
  Rewriter(const Bytes& file, const Binary& binary) : file_(file), binary_(binary) {
    is_archive_ = file.peek(0, ar_magic.size()) == ar_magic;
    members_ = is_archive_ ? read_ar(file) : std::vector{ArMember{.bytes = file}};
  }

  Rewrite plan(ImageSelection selection, const ImageStore& store) {
    rewrite_.selection = std::move(selection);
    for (const ArMember& member : members_) {
      if (is_host_elf(member.bytes)) {
        frozen_.merge(find_frozen_fatbins(member.bytes));
        const Elf elf(member.bytes);
        if (std::ranges::any_of(elf.sections(), [](const Elf::Section& section) {
              return section.name.starts_with(".gnu.lto_");
            })) {
          lto_objects_.insert(member.name);
        }
      }
    }
    for (std::size_t index = 0; index < binary_.fatbins().size(); ++index) {
      const Fatbin& fatbin = binary_.fatbins()[index];
      FatbinChoice& choice = rewrite_.selection[index];
      if (!choice.removes_images() && !choice.recompress) {
        continue;
      }
      if (const std::string obstacle = find_obstacle(fatbin); !obstacle.empty()) {
        add_unique(rewrite_.skipped, obstacle);
        choice = FatbinChoice::keep_all(fatbin);
      } else if (std::optional<Edit> edit = compact(fatbin, choice, store)) {
        const auto position = edit->position;
        new_fatbins_.emplace(position, *std::move(edit));
      }
    }
    if (!new_fatbins_.empty()) {
      rewrite_.edits = is_archive_ ? rewrite_archive() : rewrite_object(file_);
    }
    return std::move(rewrite_);
  }

private:
  /// Describes the kind of code that a fatbin is, if that kind cannot be rewritten. Otherwise returns an
  /// empty string.
  [[nodiscard]] std::string find_obstacle(const Fatbin& fatbin) const {
    if (fatbin.container.size() == 0) {
      return "code that is not in a fatbin, such as a bare cubin or Clang's offload section";
    }
    if (!fatbin.has_known_format()) {
      return "a fatbin in a format that this gpumatrix does not know";
    }
    if (frozen_.contains(fatbin.container.position())) {
      return "a fatbin that the program points into the middle of";
    }
    if (lto_objects_.contains(fatbin.object)) {
      return "an object that was compiled with -flto, since the linker may use its second copy of the code";
    }
    if (fatbin.relocatable && binary_.is_windows() && !binary_.is_linked()) {
      return "-rdc code in a Windows object, whose sections cannot be resized";
    }
    return {};
  }

  /// Returns the edits for a whole file, or for one member of a static library.
  Edits rewrite_object(const Bytes& object) {
    Edits in_place = replace_in_place(new_fatbins_, object);
    if (in_place.empty()) {
      return {};
    }
    try {
      if (is_host_elf(object)) {
        return shrink_elf(object, new_fatbins_);
      }
      if (binary_.is_windows()) {
        throw CannotShrink("it is a Windows file");
      }
      if (is_archive_ || in_place.front().size != object.size()) {
        throw CannotShrink("the program may know the offsets of its fatbins");
      }
      return {new_fatbins_.begin()->second};
    } catch (const CannotShrink& reason) {
      rewrite_.not_shrunk = reason.what();
      return in_place;
    }
  }

  /// True if each member directly follows a header that has its size, and no table other than a GNU index
  /// has the members' positions.
  [[nodiscard]] bool is_gnu_archive() const {
    return !binary_.is_windows() && std::ranges::all_of(members_, [&](const ArMember& member) {
      const std::string header = file_.peek(member.bytes.position() - ar_header_bytes, ar_header_bytes);
      return !member.name.starts_with("__.SYMDEF") &&
             header.ends_with(size_field(member.bytes.size()) + "`\n");
    });
  }

  static std::string size_field(std::uint64_t size) { return formatted("{:<{}}", size, ar_size_field_bytes); }

  Edits rewrite_archive() {
    if (!is_gnu_archive()) {
      rewrite_.not_shrunk = "it is not a static library in the GNU format";
      return replace_in_place(new_fatbins_, file_);
    }
    Edits edits;
    std::map<std::uint64_t, std::uint64_t> new_positions;
    std::uint64_t removed = 0;
    for (const ArMember& member : members_) {
      const std::uint64_t header = member.bytes.position() - ar_header_bytes;
      new_positions[header] = header - removed;
      Edits member_edits = rewrite_object(member.bytes);
      if (const std::uint64_t saved = bytes_removed(member_edits); saved > 0) {
        edits.push_back(overwrite(header + ar_size_field, size_field(member.bytes.size() - saved)));
        removed += saved;
      }
      std::ranges::move(member_edits, std::back_inserter(edits));
    }
    ArchiveIndex index = read_archive_index(file_);
    for (std::uint64_t& position : index.members) {
      const auto found = new_positions.find(position);
      if (found == new_positions.end()) {
        throw CorruptFile("the file is corrupt: its symbol index does not match its members");
      }
      position = found->second;
    }
    if (!index.members.empty()) {
      edits.push_back(overwrite(index.table.position(), index.encode()));
    }
    return edits;
  }

  const Bytes& file_;
  const Binary& binary_;
  bool is_archive_ = false;
  /// The members of a static library, or else the whole file.
  std::vector<ArMember> members_;
  std::set<std::uint64_t> frozen_;
  /// The names of the members that also have their code in GCC's form for link-time optimization.
  std::set<std::string> lto_objects_;
  NewFatbins new_fatbins_;
  Rewrite rewrite_;
};

}  // namespace

Rewrite plan_rewrite(const Bytes& file, const Binary& binary, ImageSelection selection,
                     const ImageStore& store) {
  return Rewriter(file, binary).plan(std::move(selection), store);
}

bool is_host_elf(const Bytes& file) {
  const std::string start = file.peek(0, sizeof(Elf64_Ehdr));
  return start.starts_with(elf_magic) && value_at<Elf64_Ehdr>(start).e_machine != elf_machine_cuda;
}

}  // namespace gpumatrix
