#include "core/binary/object/elf_object.hpp"
#include "core/binary/object/device_link_stub.hpp"

namespace gpumatrix {
namespace {

constexpr std::size_t max_library_name_bytes = 255;
/// Real files have tens of entries in each of these tables.
constexpr std::size_t max_dynamic_entries = 4096;
constexpr std::size_t max_version_entries = 4096;
constexpr std::size_t max_lto_table_bytes = 64'000'000;

constexpr std::string_view unit_registration_prefix = "__cudaRegisterLinkedBinary_";

/// True for a section of initialized data, in which a program could embed device code.
bool is_data(const Elf::Section& section) {
  const Elf64_Shdr& header = section.header;
  return header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_ALLOC) != 0 &&
         (header.sh_flags & SHF_EXECINSTR) == 0 && !section.name.starts_with(".eh_frame") &&
         !section.name.starts_with(".gcc_except");
}

/// Returns how a section should be read, or nothing if it cannot hold device code.
std::optional<HostSection::Role> role_of(const Elf::Section& section) {
  if (section.name == ".nv_fatbin") {
    return HostSection::Role::fatbins;
  }
  if (section.name == "__nv_relfatbin") {
    return HostSection::Role::relocatable_fatbins;
  }
  if (section.name == ".llvm.offloading") {
    return HostSection::Role::offload_binaries;
  }
  // Before version 15, Clang put each target's cubin into a section that is named after the target.
  if (is_data(section) || section.name.starts_with("__CLANG_OFFLOAD_BUNDLE__")) {
    return HostSection::Role::data;
  }
  return std::nullopt;
}

/// Returns the string at `offset` in the string table that `section` links to.
std::string linked_string(const Elf& elf, const Elf::Section& section, std::uint64_t offset) {
  if (section.header.sh_link >= elf.sections().size()) {
    throw CorruptFile("the file is corrupt: its dynamic section has no string table");
  }
  const std::string text = elf.sections()[section.header.sh_link].bytes.peek(offset, max_library_name_bytes);
  return text.substr(0, text.find('\0'));
}

void read_dynamic_section(const Elf& elf, const Elf::Section& section, Linkage& linkage) {
  const std::string entries = section.bytes.peek(0, max_dynamic_entries * sizeof(Elf64_Dyn));
  for (std::size_t offset = 0; offset < entries.size(); offset += sizeof(Elf64_Dyn)) {
    const auto entry = value_at<Elf64_Dyn>(entries, offset);
    if (entry.d_tag == DT_NULL) {
      break;
    }
    if (entry.d_tag == DT_NEEDED) {
      linkage.libraries.push_back(linked_string(elf, section, entry.d_un.d_val));
    } else if (entry.d_tag == DT_SONAME) {
      linkage.soname = linked_string(elf, section, entry.d_un.d_val);
    }
  }
}

/// Records the newest GLIBC_ version in the table of symbol versions that the file needs. The table is a
/// linked list of libraries, each of which has a linked list of versions.
void read_needed_versions(const Elf& elf, const Elf::Section& section, Linkage& linkage) {
  const std::string table = section.bytes.peek(0, max_version_entries * sizeof(Elf64_Vernaux));
  std::size_t remaining_entries = max_version_entries;
  std::size_t library_offset = 0;
  while (library_offset < table.size()) {
    const auto library = value_at<Elf64_Verneed>(table, library_offset);
    std::size_t version_offset = library_offset + library.vn_aux;
    for (unsigned index = 0; index < library.vn_cnt && remaining_entries > 0; ++index) {
      const auto entry = value_at<Elf64_Vernaux>(table, version_offset);
      const std::string name = linked_string(elf, section, entry.vna_name);
      std::string_view number = name;
      const auto version = consume_prefix(number, "GLIBC_") ? Version::parse(number) : std::nullopt;
      if (version && (!linkage.glibc || version->compare(*linkage.glibc) > 0)) {
        linkage.glibc = version;
      }
      version_offset += entry.vna_next;
      --remaining_entries;
    }
    if (library.vn_next == 0) {
      break;
    }
    library_offset += library.vn_next;
  }
}

DeviceLinkSymbols read_device_link_symbols(const Elf& elf) {
  DeviceLinkSymbols symbols;
  elf.visit_all_symbols([&](const Elf64_Sym& symbol, std::string_view name) {
    if (name.starts_with(unit_registration_prefix)) {
      Strings& names = symbol.st_shndx == SHN_UNDEF ? symbols.referenced : symbols.defined;
      names.emplace_back(name);
    }
  });
  return symbols;
}

/// True for the symbol table of an object that GCC compiled with -flto, if the object registers device code.
bool is_lto_table_with_device_code(const Elf::Section& section) {
  return section.name.starts_with(".gnu.lto_.symtab") &&
         section.bytes.peek(0, max_lto_table_bytes).contains("__cudaRegister");
}

/// Throws CorruptFile if a segment extends past the end of the file.
void check_segments(const Elf64_Ehdr& header, const Bytes& file) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return;
  }
  for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
    const auto segment =
        value_at<Elf64_Phdr>(file.peek(header.e_phoff + (index * header.e_phentsize), sizeof(Elf64_Phdr)));
    if (segment.p_type == PT_LOAD && segment.p_filesz > 0) {
      std::ignore = file.part(segment.p_offset, segment.p_filesz, "a segment");
    }
  }
}

}  // namespace

HostObject read_elf_object(const Elf& elf, const Bytes& file) {
  HostObject object{.machine = elf.header().e_machine, .is_linked = elf.header().e_type != ET_REL};
  if (elf.sections().empty()) {
    check_segments(elf.header(), file);
    object.sections.push_back({.role = HostSection::Role::data, .bytes = file});
  }
  for (const Elf::Section& section : elf.sections()) {
    // A separate debug file has the names of all sections, but not their content.
    if (section.bytes.size() == 0) {
      continue;
    }
    if (const auto role = role_of(section); role == HostSection::Role::fatbins && object.is_linked) {
      object.device_linked_fatbins.merge(find_device_linked_fatbins(elf, section));
      for (const Bytes& part : without_empty_link_stubs(section.bytes, object.device_linked_fatbins)) {
        object.sections.push_back({.role = *role, .bytes = part});
      }
    } else if (role) {
      object.sections.push_back({.role = *role, .bytes = section.bytes});
    }
    if (section.name == ".nvFatBinSegment") {
      object.registers_fatbins = true;
    } else if (section.name.starts_with(".gnu.offload_lto_.opts")) {
      object.unread_code =
          "it has GCC offload code, which is compiled for the GPU only when a program is linked";
    } else if (section.header.sh_type == SHT_DYNAMIC) {
      read_dynamic_section(elf, section, object.linkage);
    } else if (section.header.sh_type == SHT_GNU_verneed) {
      read_needed_versions(elf, section, object.linkage);
    }
  }
  // With -ffat-lto-objects, the ordinary sections are there too.
  if (!object.registers_fatbins && std::ranges::any_of(elf.sections(), is_lto_table_with_device_code)) {
    object.unread_code = "it was compiled with GCC's -flto, which hides its device code until it is linked";
  }
  if (!object.is_linked && object.registers_fatbins) {
    object.device_link = read_device_link_symbols(elf);
  }
  return object;
}

}  // namespace gpumatrix
