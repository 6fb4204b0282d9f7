#include "core/prune/verify/verify_elf.hpp"

#include <set>

#include "core/prune/rewrite/elf_references.hpp"
#include "core/prune/rewrite/segments.hpp"
#include "core/prune/verify/comparison.hpp"
#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

using Kind = FatbinReference::Kind;

/// The tables of one of the two files.
struct ElfTables {
  explicit ElfTables(Bytes file)
      : bytes(std::move(file)),
        elf(bytes),
        segments(read_segments(elf, bytes)),
        fatbin_sections(read_fatbin_sections(elf)),
        references(find_fatbin_references(elf, fatbin_sections)) {}

  /// Where the loader takes the bytes at some addresses from, and with which permissions it maps them.
  struct Mapping {
    std::uint64_t offset = 0;
    std::uint32_t flags = 0;
    bool is_from_file = false;
  };

  [[nodiscard]] std::optional<Mapping> find_mapping(std::uint64_t address, std::uint64_t size) const {
    for (const Elf64_Phdr& segment : segments) {
      const std::uint64_t start = address - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && start < segment.p_memsz && size <= segment.p_memsz - start) {
        return Mapping{.offset = segment.p_offset + start,
                       .flags = segment.p_flags,
                       .is_from_file = start + size <= segment.p_filesz};
      }
    }
    return std::nullopt;
  }

  Bytes bytes;
  Elf elf;
  std::vector<Elf64_Phdr> segments;
  std::vector<FatbinSection> fatbin_sections;
  std::vector<FatbinReference> references;
};

/// Checks that every reference leads to the same fatbin as before, and that a fatbin has moved only if it is
/// registered through a relocation and has no unknown reference.
void verify_references(const ElfTables& before, const ElfTables& after) {
  const auto fatbin_count = [](const FatbinSection& section) {
    return std::pair(section.index, section.fatbins.size());
  };
  require_proof(
      std::ranges::equal(before.fatbin_sections, after.fatbin_sections, {}, fatbin_count, fatbin_count),
      "it has a different number of fatbins");
  require_proof(before.references.size() == after.references.size(), "it has lost a pointer to a fatbin");
  std::set<std::pair<std::size_t, std::uint64_t>> registered;
  for (std::size_t index = 0; index < before.references.size(); ++index) {
    const FatbinReference& old = before.references[index];
    const FatbinReference& now = after.references[index];
    const FatbinSection& old_section = before.fatbin_sections[old.section];
    const FatbinSection& new_section = after.fatbin_sections[old.section];
    require_proof(
        now.kind == old.kind && now.section == old.section && now.fields.size() == old.fields.size(),
        "a pointer to a fatbin has changed its kind");
    if (old.kind == Kind::section_start) {
      continue;
    }
    const std::optional<std::size_t> fatbin = old_section.fatbin_at(old.address);
    require_proof(fatbin && now.address - new_section.address_of(*fatbin) ==
                                old.address - old_section.address_of(*fatbin),
                  "a pointer no longer leads to its fatbin");
    require_proof(old.kind != Kind::unknown || now.address == old.address,
                  "a fatbin with an unknown use has moved");
    if (old.kind == Kind::registration) {
      registered.emplace(old.section, old.address);
    }
  }
  for (std::size_t index = 0; index < before.fatbin_sections.size(); ++index) {
    for (std::size_t fatbin = 0; fatbin < before.fatbin_sections[index].fatbins.size(); ++fatbin) {
      const std::uint64_t address = before.fatbin_sections[index].address_of(fatbin);
      require_proof(
          registered.contains({index, address}) || after.fatbin_sections[index].address_of(fatbin) == address,
          "a fatbin that no relocation points to has moved");
    }
  }
}

/// Returns the fields that hold the addresses of fatbins, in ascending order.
std::vector<Bytes> pointer_fields(const ElfTables& file) {
  std::vector<Bytes> fields;
  for (const FatbinReference& reference : file.references) {
    for (const std::uint64_t position : reference.fields) {
      fields.push_back(file.bytes.part(position - file.bytes.position(), sizeof(std::uint64_t), "a pointer"));
    }
  }
  std::ranges::sort(fields, {}, &Bytes::position);
  return fields;
}

/// Checks the header and the content of every section, and any bytes between it and the next part of the
/// file.
void verify_sections(const ElfTables& before, const ElfTables& after) {
  std::set<std::uint64_t> part_starts{before.elf.header().e_phoff, before.elf.header().e_shoff,
                                      before.bytes.size()};
  for (const Elf::Section& section : before.elf.sections()) {
    if (section.bytes.size() > 0) {
      part_starts.insert(section.header.sh_offset);
    }
  }
  const std::vector<Bytes> pointers = pointer_fields(before);
  for (std::size_t index = 0; index < before.elf.sections().size(); ++index) {
    const auto& [name, old, content] = before.elf.sections()[index];
    const Elf64_Shdr& now = after.elf.sections()[index].header;
    const std::string difference = formatted("its section {} has changed", name);
    Elf64_Shdr expected = old;
    if (now.sh_offset != old.sh_offset) {
      expected.sh_offset -= before.bytes.size() - after.bytes.size();
    }
    if (std::ranges::count(before.fatbin_sections, index, &FatbinSection::index) > 0) {
      require_proof(now.sh_size <= old.sh_size && now.sh_addr - old.sh_addr <= old.sh_size - now.sh_size,
                    difference);
      expected.sh_offset = now.sh_offset;
      expected.sh_addr = now.sh_addr;
      expected.sh_size = now.sh_size;
    } else if (content.size() > 0) {
      const std::uint64_t size = *part_starts.lower_bound(old.sh_offset + content.size()) - old.sh_offset;
      require_proof(have_same_content_outside(before.bytes.part(old.sh_offset, size, "a section"),
                                              after.bytes.part(now.sh_offset, size, "a section"), pointers),
                    difference);
    }
    require_proof(bytes_of(expected) == bytes_of(now), difference);
  }
}

/// Checks that some bytes, which the loader mapped from `old_offset`, are mapped in the same way from
/// `new_offset`.
void verify_mapping(const std::optional<ElfTables::Mapping>& old, std::uint64_t old_offset,
                    const std::optional<ElfTables::Mapping>& now, std::uint64_t new_offset) {
  if (old) {
    require_proof(now && now->flags == old->flags && now->is_from_file == old->is_from_file &&
                      (!old->is_from_file || now->offset - new_offset == old->offset - old_offset),
                  "the loader would map a part of it differently");
  }
}

void verify_segments(const ElfTables& before, const ElfTables& after) {
  for (std::size_t index = 0; index < before.elf.sections().size(); ++index) {
    const Elf64_Shdr& old = before.elf.sections()[index].header;
    const Elf64_Shdr& now = after.elf.sections()[index].header;
    // Uninitialized thread-local data has an address, but takes no space there.
    const bool is_virtual = old.sh_type == SHT_NOBITS && (old.sh_flags & SHF_TLS) != 0;
    if ((old.sh_flags & SHF_ALLOC) != 0 && old.sh_size > 0 && !is_virtual) {
      verify_mapping(before.find_mapping(old.sh_addr, old.sh_size), old.sh_offset,
                     after.find_mapping(now.sh_addr, now.sh_size), now.sh_offset);
    }
  }
  std::uint64_t previous_end = 0;
  for (const Elf64_Phdr& segment : after.segments) {
    if (segment.p_type == PT_LOAD) {
      require_proof(
          segment.p_vaddr >= previous_end &&
              (segment.p_vaddr - segment.p_offset) % std::max<std::uint64_t>(segment.p_align, 1) == 0,
          "its segments are out of order or misaligned");
      previous_end = segment.p_vaddr + segment.p_memsz;
    }
  }
  for (const Elf64_Phdr& old : before.segments) {
    const auto now = std::ranges::find_if(after.segments, [&](Elf64_Phdr candidate) {
      candidate.p_offset = old.p_offset;
      return bytes_of(candidate) == bytes_of(old);
    });
    if (now == after.segments.end()) {
      require_proof(old.p_type == PT_LOAD || old.p_type == PT_NOTE || old.p_type == PT_NULL,
                    "it has lost a segment");
    } else if (old.p_filesz > 0) {
      verify_mapping(before.find_mapping(old.p_vaddr, old.p_filesz), old.p_offset,
                     after.find_mapping(now->p_vaddr, now->p_filesz), now->p_offset);
    }
  }
}

}  // namespace

void verify_shrunk_elf(const Bytes& before, const Bytes& after) {
  const ElfTables old(before);
  const ElfTables now(after);
  Elf64_Ehdr expected = old.elf.header();
  expected.e_shoff = now.elf.header().e_shoff;
  require_proof(bytes_of(expected) == bytes_of(now.elf.header()) &&
                    old.elf.sections().size() == now.elf.sections().size(),
                "its ELF header has changed");
  verify_references(old, now);
  verify_sections(old, now);
  verify_segments(old, now);
}

}  // namespace gpumatrix
