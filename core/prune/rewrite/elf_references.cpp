#include "core/prune/rewrite/elf_references.hpp"

#include <map>

#include "core/binary/device/fatbin.hpp"

namespace gpumatrix {
namespace {

using Kind = FatbinReference::Kind;

constexpr std::string_view registration_section = ".nvFatBinSegment";

/// Calls `visit` with each record of a table and its position in the file. Tables can be hundreds of
/// megabytes long, so they are read in chunks.
template <class Record, class Visitor>
void visit_records(const Bytes& table, const Visitor& visit) {
  constexpr std::uint64_t step = chunk_bytes / sizeof(Record) * sizeof(Record);
  for (std::uint64_t start = 0; start < table.size(); start += step) {
    const std::string chunk = table.peek(start, step);
    for (std::size_t offset = 0; offset + sizeof(Record) <= chunk.size(); offset += sizeof(Record)) {
      visit(value_at<Record>(chunk, offset), table.position() + start + offset);
    }
  }
}

/// Collects the references of one file.
class ReferenceFinder {
public:
  ReferenceFinder(const Elf& elf, const std::vector<FatbinSection>& sections)
      : elf_(elf), sections_(sections) {}

  std::vector<FatbinReference> find() {
    for (const Elf::Section& table : elf_.sections()) {
      if (table.header.sh_type == SHT_SYMTAB || table.header.sh_type == SHT_DYNSYM) {
        add_symbols(table);
      }
    }
    for (const Elf::Section& table : elf_.sections()) {
      if (table.header.sh_type != SHT_RELA) {
        continue;
      }
      if (elf_.header().e_type == ET_REL) {
        add_link_time_relocations(table);
      } else if ((table.header.sh_flags & SHF_ALLOC) != 0) {
        add_load_time_relocations(table);
      }
    }
    return std::move(references_);
  }

private:
  void add_symbols(const Elf::Section& table) {
    visit_records<Elf64_Sym>(table.bytes, [&](const Elf64_Sym& symbol, std::uint64_t position) {
      const auto section = std::ranges::find(sections_, symbol.st_shndx, &FatbinSection::index);
      if (section == sections_.end()) {
        return;
      }
      Kind kind = Kind::unknown;
      if (ELF64_ST_TYPE(symbol.st_info) == STT_SECTION && symbol.st_value == section->header.sh_addr) {
        kind = Kind::section_start;
      } else if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL && symbol.st_size == 0) {
        kind = Kind::label;
      }
      references_.push_back({.kind = kind,
                             .section = static_cast<std::size_t>(section - sections_.begin()),
                             .address = symbol.st_value,
                             .fields = {position + offsetof(Elf64_Sym, st_value)}});
      symbols_[(position - table.bytes.position()) / sizeof(Elf64_Sym)] = references_.back();
    });
  }

  /// Adds the relocations of an object file, which name a symbol and an offset from it.
  void add_link_time_relocations(const Elf::Section& table) {
    if (table.header.sh_info >= elf_.sections().size()) {
      throw CorruptFile("the file is corrupt: a relocation table is for a section that does not exist");
    }
    const Elf::Section& source = elf_.sections()[table.header.sh_info];
    visit_records<Elf64_Rela>(table.bytes, [&](const Elf64_Rela& relocation, std::uint64_t position) {
      const auto found = symbols_.find(ELF64_R_SYM(relocation.r_info));
      if (found == symbols_.end()) {
        return;
      }
      const FatbinReference& symbol = found->second;
      FatbinReference reference{.section = symbol.section,
                                .address = symbol.address + static_cast<std::uint64_t>(relocation.r_addend)};
      if (symbol.kind == Kind::section_start) {
        reference.fields = {position + offsetof(Elf64_Rela, r_addend)};
      }
      // A relocation that names a label follows that label, unless it has an offset from it.
      if (symbol.kind == Kind::section_start || relocation.r_addend == 0) {
        if (source.name == registration_section) {
          reference.kind = Kind::registration;
        } else if ((source.header.sh_flags & SHF_ALLOC) == 0) {
          reference.kind = Kind::label;
        }
      }
      references_.push_back(reference);
    });
  }

  /// Adds the relocations of a linked file that hold an address. Those that name a symbol need no entry,
  /// because the symbol has one.
  void add_load_time_relocations(const Elf::Section& table) {
    const std::uint64_t relative =
        elf_.header().e_machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
    const auto wrappers = std::ranges::find(elf_.sections(), registration_section, &Elf::Section::name);
    visit_records<Elf64_Rela>(table.bytes, [&](const Elf64_Rela& relocation, std::uint64_t position) {
      const auto address = static_cast<std::uint64_t>(relocation.r_addend);
      const auto section = std::ranges::find_if(sections_, [&](const FatbinSection& candidate) {
        return address - candidate.header.sh_addr < candidate.header.sh_size;
      });
      if (section == sections_.end() || ELF64_R_TYPE(relocation.r_info) != relative) {
        return;
      }
      FatbinReference reference{.section = static_cast<std::size_t>(section - sections_.begin()),
                                .address = address,
                                .fields = {position + offsetof(Elf64_Rela, r_addend)}};
      if (wrappers != elf_.sections().end()) {
        if (const std::uint64_t slot = relocation.r_offset - wrappers->header.sh_addr;
            slot < wrappers->bytes.size()) {
          reference.kind = Kind::registration;
          // Some linkers also store the address in the place that the relocation fills.
          if (wrappers->bytes.peek(slot, sizeof address) == bytes_of(address)) {
            reference.fields.push_back(wrappers->bytes.position() + slot);
          }
        }
      }
      references_.push_back(reference);
    });
  }

  const Elf& elf_;
  const std::vector<FatbinSection>& sections_;
  /// The symbols that are in a fatbin section, by their index in the symbol table.
  std::map<std::uint64_t, FatbinReference> symbols_;
  std::vector<FatbinReference> references_;
};

}  // namespace

std::optional<std::size_t> FatbinSection::fatbin_at(std::uint64_t address) const {
  const std::uint64_t position = bytes.position() + (address - header.sh_addr);
  const auto next = std::ranges::upper_bound(fatbins, position, {}, &Bytes::position);
  if (next == fatbins.begin() || position - std::prev(next)->position() >= std::prev(next)->size()) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(next - fatbins.begin()) - 1;
}

std::vector<FatbinSection> read_fatbin_sections(const Elf& elf) {
  std::vector<FatbinSection> sections;
  for (std::size_t index = 0; index < elf.sections().size(); ++index) {
    const auto& [name, header, bytes] = elf.sections()[index];
    if ((name == ".nv_fatbin" || name == "__nv_relfatbin") && bytes.size() > 0) {
      FatbinSection& section =
          sections.emplace_back(FatbinSection{.index = index, .header = header, .bytes = bytes});
      std::ranges::transform(read_fatbins(bytes), std::back_inserter(section.fatbins), &Fatbin::container);
    }
  }
  return sections;
}

std::vector<FatbinReference> find_fatbin_references(const Elf& elf,
                                                    const std::vector<FatbinSection>& sections) {
  return sections.empty() ? std::vector<FatbinReference>() : ReferenceFinder(elf, sections).find();
}

}  // namespace gpumatrix
