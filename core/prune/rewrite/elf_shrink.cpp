#include "core/prune/rewrite/elf_shrink.hpp"

#include <bit>

#include "core/prune/rewrite/code_references.hpp"
#include "core/prune/rewrite/packing.hpp"

namespace gpumatrix {
namespace {

using Kind = FatbinReference::Kind;

constexpr std::uint64_t smallest_page_bytes = 4096;

template <class Record>
std::string table_of(const std::vector<Record>& records) {
  std::string table;
  for (const Record& record : records) {
    table += bytes_of(record);
  }
  return table;
}

bool is_all_zeros(const Bytes& bytes) {
  for (std::uint64_t offset = 0; offset < bytes.size(); offset += chunk_bytes) {
    if (bytes.peek(offset, chunk_bytes).find_first_not_of('\0') != std::string::npos) {
      return false;
    }
  }
  return true;
}

/// Plans the edits that shrink one ELF file.
class ElfShrinker {
public:
  ElfShrinker(const Bytes& file, const NewFatbins& fatbins)
      : file_(file),
        new_fatbins_(fatbins),
        elf_(file),
        is_linked_(elf_.header().e_type != ET_REL),
        sections_(read_fatbin_sections(elf_)),
        segments_(read_segments(elf_, file)) {}

  Edits plan() {
    const std::uint64_t alignment = cut_alignment();
    if (is_linked_ && freed_bytes() < alignment) {
      return replace_in_place(new_fatbins_, file_);
    }
    check_layout();
    references_ = find_fatbin_references(elf_, sections_);
    old_layout_ = describe_sections();
    packing_ = pack_sections(old_layout_);
    const std::uint64_t removed = packing_.gap_size() / alignment * alignment;
    // An object's section is narrowed even if the file keeps its size, so that what is linked from it
    // shrinks.
    if (is_linked_ ? removed == 0 : packing_.gap_size() == 0) {
      throw CannotShrink(elf_.header().e_type == ET_EXEC
                             ? "it is not position-independent, so its fatbins cannot move"
                             : "it has fatbins that cannot move");
    }
    place_cut(removed);
    rewrite_sections();
    update_references();
    update_tables();
    return std::move(edits_);
  }

private:
  /// Returns the number that the size of the cut must be a multiple of, so that all later parts stay aligned.
  [[nodiscard]] std::uint64_t cut_alignment() const {
    std::uint64_t alignment = is_linked_ ? smallest_page_bytes : fatbin_alignment;
    for (const Elf64_Phdr& segment : segments_) {
      alignment = std::max(alignment, segment.p_align);
    }
    for (const Elf::Section& section : elf_.sections()) {
      alignment = std::max(alignment, section.header.sh_addralign);
    }
    if (!std::has_single_bit(alignment)) {
      throw CannotShrink("it has an invalid alignment");
    }
    return alignment;
  }

  [[nodiscard]] std::uint64_t freed_bytes() const {
    std::uint64_t freed = 0;
    for (const FatbinSection& section : sections_) {
      for (const Bytes& fatbin : section.fatbins) {
        freed += fatbin.size() - new_content(fatbin).new_size();
      }
    }
    return freed;
  }

  [[nodiscard]] Edit new_content(const Bytes& fatbin) const {
    const auto found = new_fatbins_.find(fatbin.position());
    return found != new_fatbins_.end() ? found->second : Edit{.size = fatbin.size(), .replacement = {fatbin}};
  }

  void check_layout() const {
    if (elf_.header().e_machine != EM_X86_64 && elf_.header().e_machine != EM_AARCH64) {
      throw CannotShrink("it is not for x86_64 or aarch64");
    }
    if (const std::uint64_t end = elf_.file_size();
        !is_all_zeros(file_.part(end, file_.size() - end, "the end"))) {
      throw CannotShrink("it has data after its last section, such as a signature or an archive");
    }
    for (const auto& [name, header, bytes] : elf_.sections()) {
      const bool is_kept_for_tools =
          is_linked_ && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC) == 0;
      if (header.sh_type == SHT_REL || is_kept_for_tools) {
        throw CannotShrink("it has relocations of a kind that gpumatrix does not rewrite");
      }
    }
  }

  /// Returns the sections as they are now, with the size that each fatbin needs after pruning.
  [[nodiscard]] std::vector<PackedSection> describe_sections() const {
    const std::set<std::uint64_t> movable = find_movable_fatbins();
    std::vector<PackedSection> layout;
    for (std::size_t index = 0; index < sections_.size(); ++index) {
      const FatbinSection& section = sections_[index];
      const Elf64_Shdr& header = section.header;
      layout.push_back({.start = header.sh_addr,
                        .end = header.sh_addr + header.sh_size,
                        .touches_next = index + 1 < sections_.size() && touch(section, sections_[index + 1]),
                        .can_move_start = is_linked_ && header.sh_addralign <= fatbin_alignment});
      for (std::size_t number = 0; number < section.fatbins.size(); ++number) {
        const Bytes& fatbin = section.fatbins[number];
        const bool is_movable = movable.contains(fatbin.position());
        // A fatbin that cannot move keeps all of its space, because the program may know its old size.
        layout.back().fatbins.push_back({.address = section.address_of(number),
                                         .size = is_movable ? new_content(fatbin).new_size() : fatbin.size(),
                                         .is_movable = is_movable});
      }
    }
    return layout;
  }

  [[nodiscard]] bool touch(const FatbinSection& first, const FatbinSection& second) const {
    const std::uint64_t padding = second.header.sh_offset - (first.header.sh_offset + first.header.sh_size);
    return is_linked_ && padding < fatbin_alignment && second.index == first.index + 1 &&
           second.header.sh_addr == first.header.sh_addr + first.header.sh_size + padding;
  }

  /// Returns the positions of the fatbins that the CUDA runtime is given through a relocation, and that the
  /// program refers to in no other way.
  [[nodiscard]] std::set<std::uint64_t> find_movable_fatbins() const {
    std::map<std::uint64_t, std::uint64_t> registered;
    std::set<std::uint64_t> fixed;
    for (const FatbinReference& reference : references_) {
      if (reference.kind == Kind::section_start) {
        continue;
      }
      const FatbinSection& section = sections_[reference.section];
      const std::optional<std::size_t> fatbin = section.fatbin_at(reference.address);
      if (!fatbin) {
        throw CannotShrink("it points to a place between or after its fatbins");
      }
      const std::uint64_t position = section.fatbins[*fatbin].position();
      if (reference.kind == Kind::unknown || reference.address != section.address_of(*fatbin) ||
          reference.address % fatbin_alignment != 0) {
        fixed.insert(position);
      } else if (reference.kind == Kind::registration) {
        registered[position] = reference.address;
      }
    }
    const auto addresses = std::views::values(registered);
    const std::set<std::uint64_t> used_by_code = find_used_by_code({addresses.begin(), addresses.end()});
    std::set<std::uint64_t> movable;
    for (const auto& [position, address] : registered) {
      if (!fixed.contains(position) && !used_by_code.contains(address)) {
        movable.insert(position);
      }
    }
    return movable;
  }

  [[nodiscard]] std::set<std::uint64_t> find_used_by_code(const std::set<std::uint64_t>& addresses) const {
    std::set<std::uint64_t> used;
    for (const auto& [name, header, bytes] : elf_.sections()) {
      // An object's code has a relocation for every address.
      if (is_linked_ && (header.sh_flags & SHF_EXECINSTR) != 0) {
        used.merge(find_addresses_in_code(bytes, header.sh_addr, elf_.header().e_machine, addresses));
      }
    }
    return used;
  }

  [[nodiscard]] bool is_repacked(std::size_t section) const {
    return packing_.sections[section] != old_layout_[section];
  }

  /// Returns the file offset that an address in or next to a fatbin section has before the cut.
  [[nodiscard]] std::uint64_t offset_of(std::size_t section, std::uint64_t address) const {
    return sections_[section].header.sh_offset + (address - sections_[section].header.sh_addr);
  }

  void place_cut(std::uint64_t removed) {
    for (std::size_t index = 0; index < sections_.size(); ++index) {
      if (is_repacked(index)) {
        repacked_.push_back(index);
      }
    }
    if (repacked_.empty()) {
      throw CannotShrink("it has fatbins that cannot move");
    }
    cut_ = {.start = offset_of(repacked_.front(), packing_.gap_start),
            .end = offset_of(repacked_.front(), packing_.gap_end),
            .removed = removed};
  }

  /// Adds one edit for the sections that are repacked, and replaces the fatbins of the others in place.
  void rewrite_sections() {
    const std::uint64_t start = std::min(sections_[repacked_.front()].header.sh_offset, cut_.start);
    const Elf64_Shdr& last = sections_[repacked_.back()].header;
    const std::uint64_t end = std::max(last.sh_offset + last.sh_size, cut_.end);
    Edit edit{.position = file_.position() + start, .size = end - start};
    std::uint64_t written = start;
    for (std::size_t index = 0; index < sections_.size(); ++index) {
      if (!is_repacked(index)) {
        std::ranges::move(replace_in_place(new_fatbins_, sections_[index].bytes), std::back_inserter(edits_));
        continue;
      }
      for (std::size_t number = 0; number < sections_[index].fatbins.size(); ++number) {
        const std::uint64_t offset =
            cut_.moved(offset_of(index, packing_.sections[index].fatbins[number].address));
        const Edit content = new_content(sections_[index].fatbins[number]);
        edit.replacement.emplace_back(Zeros{offset - written});
        std::ranges::copy(content.replacement, std::back_inserter(edit.replacement));
        written = offset + content.new_size();
      }
    }
    edit.replacement.emplace_back(Zeros{cut_.moved(end) - written});
    edits_.push_back(std::move(edit));
  }

  void update_references() {
    for (const FatbinReference& reference : references_) {
      const PackedSection& packed = packing_.sections[reference.section];
      std::uint64_t address = reference.address;
      if (reference.kind == Kind::section_start) {
        address = packed.start;
      } else if (const auto fatbin = sections_[reference.section].fatbin_at(address);
                 fatbin && packed.fatbins[*fatbin].is_movable) {
        address = packed.fatbins[*fatbin].address;
      }
      if (address != reference.address) {
        for (const std::uint64_t field : reference.fields) {
          edits_.push_back(overwrite(field, bytes_of(address)));
        }
      }
    }
  }

  void update_tables() {
    std::vector<Elf64_Shdr> headers;
    std::ranges::transform(elf_.sections(), std::back_inserter(headers), &Elf::Section::header);
    for (const std::size_t index : repacked_) {
      const PackedSection& packed = packing_.sections[index];
      Elf64_Shdr& header = headers[sections_[index].index];
      header.sh_offset = offset_of(index, packed.start);
      header.sh_addr = packed.start;
      header.sh_size = packed.end - packed.start;
    }
    Elf64_Ehdr file_header = elf_.header();
    if (!segments_.empty()) {
      if (file_header.e_phoff >= cut_.start) {
        throw CannotShrink("its program header table is after its fatbins; prune it before running patchelf");
      }
      edits_.push_back(overwrite(file_.position() + file_header.e_phoff,
                                 table_of(cut_segments(segments_, headers, cut_, property_note_offset()))));
    }
    for (Elf64_Shdr& header : headers) {
      const bool takes_space = header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL;
      if (cut_.overlaps(header.sh_offset, takes_space ? header.sh_size : 0)) {
        throw CannotShrink("another section overlaps its fatbins");
      }
      header.sh_offset = cut_.moved(header.sh_offset);
    }
    edits_.push_back(overwrite(file_.position() + file_header.e_shoff, table_of(headers)));
    file_header.e_shoff = cut_.moved(file_header.e_shoff);
    edits_.push_back(overwrite(file_.position(), bytes_of(file_header)));
  }

  [[nodiscard]] std::optional<std::uint64_t> property_note_offset() const {
    const auto note = std::ranges::find(elf_.sections(), ".note.gnu.property", &Elf::Section::name);
    return note == elf_.sections().end() ? std::nullopt : std::optional(note->header.sh_offset);
  }

  const Bytes& file_;
  const NewFatbins& new_fatbins_;
  const Elf elf_;
  const bool is_linked_;
  const std::vector<FatbinSection> sections_;
  const std::vector<Elf64_Phdr> segments_;
  std::vector<FatbinReference> references_;
  std::vector<PackedSection> old_layout_;
  Packing packing_;
  /// The indexes in `sections_` of the one or two sections that border the gap.
  std::vector<std::size_t> repacked_;
  Cut cut_;
  Edits edits_;
};

}  // namespace

Edits shrink_elf(const Bytes& file, const NewFatbins& fatbins) {
  return ElfShrinker(file, fatbins).plan();
}

std::set<std::uint64_t> find_frozen_fatbins(const Bytes& file) {
  const Elf elf(file);
  const std::vector<FatbinSection> sections = read_fatbin_sections(elf);
  std::set<std::uint64_t> positions;
  for (const FatbinReference& reference : find_fatbin_references(elf, sections)) {
    const FatbinSection& section = sections[reference.section];
    if (const auto fatbin = section.fatbin_at(reference.address);
        fatbin && reference.address != section.address_of(*fatbin)) {
      positions.insert(section.fatbins[*fatbin].position());
    }
  }
  return positions;
}

}  // namespace gpumatrix
