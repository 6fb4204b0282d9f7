#include "core/binary/object/pe.hpp"

#include <elf.h>

#include <array>

namespace gpumatrix {
namespace {

using namespace std::string_view_literals;

/// The header that starts a COFF object, and that follows the signature in a PE image.
struct CoffHeader {
  std::uint16_t machine;
  std::uint16_t section_count;
  std::uint32_t timestamp;
  std::uint32_t symbol_table_offset;
  std::uint32_t symbol_count;
  std::uint16_t optional_header_bytes;
  std::uint16_t characteristics;
};

/// The header of an object that was compiled with `/bigobj`, which allows more than 65,279 sections.
struct BigObjectHeader {
  std::uint32_t signature;
  std::uint16_t version;
  std::uint16_t machine;
  std::array<std::uint32_t, 9> unused;
  std::uint32_t section_count;
  std::uint32_t symbol_table_offset;
  std::uint32_t symbol_count;
};

/// One entry of the section table.
struct SectionHeader {
  std::array<char, 8> name;
  std::uint32_t virtual_bytes;
  std::uint32_t virtual_address;
  std::uint32_t raw_bytes;
  std::uint32_t file_offset;
  std::array<std::uint32_t, 3> unused;
  std::uint32_t characteristics;
};

/// One entry of the import table, which names a DLL.
struct ImportEntry {
  std::array<std::uint32_t, 3> unused;
  std::uint32_t name_address;
  std::uint32_t thunks_address;
};
static_assert(sizeof(CoffHeader) == 20 && sizeof(BigObjectHeader) == 56 && sizeof(SectionHeader) == 40);

constexpr std::size_t signature_offset_field = 0x3C;
constexpr std::string_view pe_signature = "PE\0\0"sv;
/// Starts a big object, the entry for one function in an import library, and an object compiled with `/GL`.
constexpr std::string_view extended_object_signature = "\0\0\xFF\xFF"sv;
constexpr std::uint16_t big_object_version = 2;
constexpr std::size_t symbol_bytes = 18;
constexpr std::size_t big_symbol_bytes = 20;

constexpr std::uint16_t machine_x86 = 0x14C;
constexpr std::uint16_t machine_x86_64 = 0x8664;
constexpr std::uint16_t machine_arm64 = 0xAA64;

constexpr std::uint32_t section_has_data = 0x40;
constexpr std::uint32_t section_is_discardable = 0x02000000;

/// The optional header's layout depends on its first field, which says whether addresses have 32 or 64 bits.
constexpr std::uint16_t optional_header_magic_64 = 0x20B;
constexpr std::size_t import_table_field_32 = 104;
constexpr std::size_t import_table_field_64 = 120;
/// The distance from the import table's field to the size of the table of signatures.
constexpr std::size_t signature_size_distance = 28;

constexpr std::size_t max_imports = 1024;
constexpr std::size_t max_name_bytes = 255;

std::uint16_t elf_machine_for(std::uint16_t machine) {
  switch (machine) {
    case machine_x86:
      return EM_386;
    case machine_x86_64:
      return EM_X86_64;
    case machine_arm64:
      return EM_AARCH64;
    default:
      return EM_NONE;
  }
}

std::string up_to_nul(std::string_view text) {
  return std::string(text.substr(0, text.find('\0')));
}

std::vector<SectionHeader> read_section_table(const Bytes& file, std::uint64_t offset, std::uint64_t count) {
  const std::string table = file.read(offset, count * sizeof(SectionHeader), "the section table");
  std::vector<SectionHeader> sections;
  sections.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    sections.push_back(value_at<SectionHeader>(table, index * sizeof(SectionHeader)));
  }
  return sections;
}

std::string short_name(const SectionHeader& section) {
  return up_to_nul({section.name.data(), section.name.size()});
}

/// Adds a section to `object` if it can hold device code. Only the first eight bytes of `name` are compared,
/// because a PE image keeps no more.
void add_section(HostObject& object, const std::string& name, const SectionHeader& header,
                 const Bytes& bytes) {
  if (name.starts_with(".nv_fatb")) {
    object.sections.push_back({.role = HostSection::Role::fatbins, .bytes = bytes});
  } else if (name.starts_with("__nv_rel")) {
    object.sections.push_back({.role = HostSection::Role::relocatable_fatbins, .bytes = bytes});
  } else if (name.starts_with(".llvm.of")) {
    object.sections.push_back({.role = HostSection::Role::offload_binaries, .bytes = bytes});
  } else if (name.starts_with(".nvFatBi")) {
    object.registers_fatbins = true;
  } else if ((header.characteristics & (section_has_data | section_is_discardable)) == section_has_data) {
    object.sections.push_back({.role = HostSection::Role::data, .bytes = bytes});
  }
}

/// Returns up to `size` bytes at an address of the loaded image, or nothing if no section contains the
/// address.
std::string peek_at_address(const Bytes& file, const std::vector<SectionHeader>& sections,
                            std::uint32_t address, std::size_t size) {
  for (const SectionHeader& section : sections) {
    if (address >= section.virtual_address && address - section.virtual_address < section.raw_bytes) {
      return file.peek(std::uint64_t{section.file_offset} + (address - section.virtual_address), size);
    }
  }
  return {};
}

/// Returns the offset of the import table's address in the optional header.
std::size_t import_table_field(std::string_view optional_header) {
  const bool is_64_bit = value_at<std::uint16_t>(optional_header) == optional_header_magic_64;
  return is_64_bit ? import_table_field_64 : import_table_field_32;
}

/// Returns the DLLs that an image needs in order to load. DLLs that it loads on first use are in another
/// table.
Strings read_imports(const Bytes& file, const std::vector<SectionHeader>& sections,
                     std::string_view optional_header) {
  const auto address = value_at<std::uint32_t>(optional_header, import_table_field(optional_header));
  if (address == 0) {
    return {};
  }
  const std::string table = peek_at_address(file, sections, address, max_imports * sizeof(ImportEntry));
  Strings libraries;
  for (std::size_t offset = 0; offset < table.size(); offset += sizeof(ImportEntry)) {
    const auto entry = value_at<ImportEntry>(table, offset);
    if (entry.name_address == 0) {
      break;
    }
    libraries.push_back(up_to_nul(peek_at_address(file, sections, entry.name_address, max_name_bytes)));
  }
  return libraries;
}

/// Reads the sections of an object file. A section name such as "/4" is an offset into the table of long
/// names.
HostObject read_object_sections(const Bytes& file, std::uint16_t machine,
                                const std::vector<SectionHeader>& sections, std::uint64_t long_names_offset) {
  HostObject object{.machine = elf_machine_for(machine), .is_windows = true};
  for (const SectionHeader& section : sections) {
    // A section of uninitialized data has a size, but no place in the file.
    if (section.file_offset == 0) {
      continue;
    }
    std::string name = short_name(section);
    if (const auto offset = name.starts_with('/') ? parse_natural(name.substr(1)) : std::nullopt) {
      name = up_to_nul(file.peek(long_names_offset + static_cast<std::uint64_t>(*offset), max_name_bytes));
    }
    add_section(object, name, section, file.part(section.file_offset, section.raw_bytes, "a section"));
  }
  return object;
}

}  // namespace

bool is_pe_image(std::string_view start) {
  const std::size_t offset = value_at<std::uint32_t>(start, signature_offset_field);
  return start.starts_with("MZ") && offset < start.size() && start.substr(offset).starts_with(pe_signature);
}

bool looks_like_coff_object(std::string_view start) {
  const auto header = value_at<CoffHeader>(start);
  return start.size() >= sizeof(CoffHeader) &&
         (start.starts_with(extended_object_signature) ||
          (elf_machine_for(header.machine) != EM_NONE && header.optional_header_bytes == 0));
}

HostObject read_pe_image(const Bytes& file) {
  const std::uint64_t header_offset =
      value_at<std::uint32_t>(file.read(signature_offset_field, sizeof(std::uint32_t), "the DOS header")) +
      pe_signature.size();
  const auto header = value_at<CoffHeader>(file.read(header_offset, sizeof(CoffHeader), "the PE header"));
  const std::uint64_t optional_offset = header_offset + sizeof(CoffHeader);
  const std::string optional_header =
      file.read(optional_offset, header.optional_header_bytes, "the PE header");
  const std::vector<SectionHeader> sections =
      read_section_table(file, optional_offset + header.optional_header_bytes, header.section_count);

  HostObject object{.machine = elf_machine_for(header.machine), .is_linked = true, .is_windows = true};
  for (const SectionHeader& section : sections) {
    // The raw size includes padding, and the virtual size includes data that is not in the file.
    const std::uint32_t size = std::min(section.raw_bytes, section.virtual_bytes);
    if (size > 0) {
      add_section(object, short_name(section), section, file.part(section.file_offset, size, "a section"));
    }
  }
  object.linkage.libraries = read_imports(file, sections, optional_header);
  object.is_signed = value_at<std::uint32_t>(
                         optional_header, import_table_field(optional_header) + signature_size_distance) != 0;
  return object;
}

HostObject read_coff_object(const Bytes& file) {
  const std::string start = file.peek(0, sizeof(BigObjectHeader));
  if (!start.starts_with(extended_object_signature)) {
    const auto header = value_at<CoffHeader>(start);
    return read_object_sections(file, header.machine,
                                read_section_table(file, sizeof(CoffHeader), header.section_count),
                                header.symbol_table_offset + header.symbol_count * symbol_bytes);
  }
  const auto header = value_at<BigObjectHeader>(start);
  if (header.version == big_object_version) {
    return read_object_sections(file, header.machine,
                                read_section_table(file, sizeof(BigObjectHeader), header.section_count),
                                header.symbol_table_offset + header.symbol_count * big_symbol_bytes);
  }
  // The other extended objects have no section table.
  return {.machine = elf_machine_for(header.machine),
          .is_windows = true,
          .sections = {{.role = HostSection::Role::data, .bytes = file}}};
}

}  // namespace gpumatrix
