#include "core/binary/object/device_link_stub.hpp"

#include <map>
#include <set>

namespace gpumatrix {
namespace {

/// An item of `.nvFatBinSegment`, the table through which the host code registers its fatbins.
struct FatbinWrapper {
  std::uint32_t magic = 0;
  std::uint32_t version = 0;
  std::uint64_t fatbin_address = 0;
  std::uint64_t linked_units_address = 0;
};

/// The wrapper's version for a fatbin of device-linked code.
constexpr std::uint32_t device_link_version = 2;
constexpr std::uint64_t max_table_bytes = 64'000'000;
constexpr std::uint64_t fatbin_header_bytes = 16;

/// Returns the values that the dynamic loader stores in a section, by their addresses.
std::map<std::uint64_t, std::uint64_t> relocated_values(const Elf& elf, const Elf64_Shdr& target) {
  std::map<std::uint64_t, std::uint64_t> values;
  const auto section = std::ranges::find(elf.sections(), ".rela.dyn", &Elf::Section::name);
  const std::string table = section == elf.sections().end() ? "" : section->bytes.peek(0, max_table_bytes);
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Rela)) {
    if (const auto relocation = value_at<Elf64_Rela>(table, at);
        relocation.r_offset - target.sh_addr < target.sh_size) {
      values[relocation.r_offset] = static_cast<std::uint64_t>(relocation.r_addend);
    }
  }
  return values;
}

/// Returns the addresses of the fatbins of device-linked code.
std::set<std::uint64_t> device_link_addresses(const Elf& elf) {
  const auto section = std::ranges::find(elf.sections(), ".nvFatBinSegment", &Elf::Section::name);
  const std::string table = section == elf.sections().end() ? "" : section->bytes.peek(0, max_table_bytes);
  std::set<std::uint64_t> addresses;
  std::optional<std::map<std::uint64_t, std::uint64_t>> relocated;
  for (std::size_t at = 0; at < table.size(); at += sizeof(FatbinWrapper)) {
    const auto wrapper = value_at<FatbinWrapper>(table, at);
    if (wrapper.version != device_link_version) {
      continue;
    }
    if (wrapper.fatbin_address != 0) {
      addresses.insert(wrapper.fatbin_address);
      continue;
    }
    // Some linkers store the address only in a relocation.
    if (!relocated) {
      relocated = relocated_values(elf, section->header);
    }
    addresses.insert((*relocated)[section->header.sh_addr + at + offsetof(FatbinWrapper, fatbin_address)]);
  }
  return addresses;
}

}  // namespace

std::set<std::uint64_t> find_device_linked_fatbins(const Elf& elf, const Elf::Section& fatbins) {
  std::set<std::uint64_t> positions;
  for (const std::uint64_t address : device_link_addresses(elf)) {
    if (const std::uint64_t offset = address - fatbins.header.sh_addr; offset < fatbins.bytes.size()) {
      positions.insert(fatbins.bytes.position() + offset);
    }
  }
  return positions;
}

std::vector<Bytes> without_empty_link_stubs(const Bytes& fatbins,
                                            const std::set<std::uint64_t>& device_linked) {
  std::vector<Bytes> parts;
  std::uint64_t start = 0;
  for (const std::uint64_t position : device_linked) {
    const std::uint64_t offset = position - fatbins.position();
    const std::string header = fatbins.peek(offset, fatbin_header_bytes);
    // The second half of the header is the size of the fatbin's images.
    if (offset >= start && header.size() == fatbin_header_bytes &&
        value_at<std::uint64_t>(header, header.size() / 2) == 0) {
      parts.push_back(fatbins.part(start, offset - start, "a section"));
      start = offset + fatbin_header_bytes;
    }
  }
  parts.push_back(fatbins.part(start, fatbins.size() - start, "a section"));
  return parts;
}

}  // namespace gpumatrix
