#include "core/prune/rewrite/segments.hpp"

namespace gpumatrix {
namespace {

/// Returns the parts of a loaded segment before and after the cut, leaving out those that hold no section.
std::vector<Elf64_Phdr> split_segment(const Elf64_Phdr& segment, const std::vector<Elf64_Shdr>& sections,
                                      const Cut& cut) {
  std::vector<Elf64_Phdr> parts;
  if (cut.start > segment.p_offset) {
    Elf64_Phdr& first = parts.emplace_back(segment);
    first.p_filesz = cut.start - segment.p_offset;
    first.p_memsz = first.p_filesz;
  }
  // Tools expect a segment to start with a section.
  std::uint64_t skipped = segment.p_memsz;
  for (const Elf64_Shdr& section : sections) {
    if ((section.sh_flags & SHF_ALLOC) != 0 && section.sh_offset >= cut.end) {
      skipped = std::min(skipped, section.sh_addr - segment.p_vaddr);
    }
  }
  if (skipped < segment.p_memsz) {
    skipped = std::min(skipped, segment.p_filesz);
    Elf64_Phdr& second = parts.emplace_back(segment);
    second.p_offset += skipped - cut.removed;
    second.p_vaddr += skipped;
    second.p_paddr += skipped;
    second.p_filesz -= skipped;
    second.p_memsz -= skipped;
  }
  return parts;
}

}  // namespace

std::vector<Elf64_Phdr> read_segments(const Elf& elf, const Bytes& file) {
  const Elf64_Ehdr& header = elf.header();
  if (header.e_phnum > 0 && header.e_phentsize != sizeof(Elf64_Phdr)) {
    throw CorruptFile("the file is corrupt: its program header table is invalid");
  }
  const std::string table =
      file.read(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), "the program header table");
  std::vector<Elf64_Phdr> segments;
  for (std::size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Phdr)) {
    segments.push_back(value_at<Elf64_Phdr>(table, offset));
  }
  return segments;
}

std::vector<Elf64_Phdr> cut_segments(std::vector<Elf64_Phdr> segments,
                                     const std::vector<Elf64_Shdr>& sections, const Cut& cut,
                                     std::optional<std::uint64_t> property_note_offset) {
  const auto overlaps = [&](const Elf64_Phdr& segment) {
    return cut.overlaps(segment.p_offset, segment.p_filesz);
  };
  const auto loaded = std::ranges::find_if(segments, overlaps);
  if (std::ranges::count_if(segments, overlaps) != 1 || loaded->p_type != PT_LOAD ||
      loaded->p_offset > cut.start || loaded->p_offset + loaded->p_filesz < cut.end) {
    throw CannotShrink("its fatbins are not in exactly one loaded segment");
  }
  std::vector<Elf64_Phdr> parts = split_segment(*loaded, sections, cut);
  if (parts.empty()) {
    throw CannotShrink("a segment would become empty");
  }
  const auto is_spare_note = [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_NOTE &&
           (!property_note_offset || *property_note_offset - segment.p_offset >= segment.p_filesz);
  };
  auto spare = std::ranges::find(segments, Elf64_Word{PT_NULL}, &Elf64_Phdr::p_type);
  if (spare == segments.end()) {
    spare = std::ranges::find_if(segments, is_spare_note);
  }
  if (parts.size() > 1 && spare == segments.end()) {
    throw CannotShrink("its program header table has no spare entry; linking with -Wl,--build-id adds one");
  }

  std::vector<Elf64_Phdr> result;
  for (auto segment = segments.begin(); segment != segments.end(); ++segment) {
    if (segment == loaded) {
      result.insert(result.end(), parts.begin(), parts.end());
    } else if (segment != spare || parts.size() == 1) {
      result.emplace_back(*segment).p_offset = cut.moved(segment->p_offset);
    }
  }
  return result;
}

}  // namespace gpumatrix
