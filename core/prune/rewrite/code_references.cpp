#include "core/prune/rewrite/code_references.hpp"

#include <elf.h>

#include <array>

namespace gpumatrix {
namespace {

/// Finds `lea REGISTER, [rip + DISTANCE]`: the opcode, a byte that names the operands, and a 32-bit distance
/// from the end of the instruction.
template <class Visitor>
void scan_x86_64(const Bytes& code, std::uint64_t code_address, const Visitor& visit) {
  constexpr char lea_opcode = '\x8D';
  constexpr unsigned addressing_mode_bits = 0xC7;
  constexpr unsigned relative_to_rip = 0x05;
  constexpr std::size_t instruction_bytes = 6;
  for (std::uint64_t start = 0; start < code.size(); start += chunk_bytes) {
    const std::string chunk = code.peek(start, chunk_bytes + instruction_bytes);
    for (std::size_t at = chunk.find(lea_opcode); at < chunk_bytes && at + instruction_bytes <= chunk.size();
         at = chunk.find(lea_opcode, at + 1)) {
      if ((static_cast<unsigned char>(chunk[at + 1]) & addressing_mode_bits) == relative_to_rip) {
        const std::int64_t distance = value_at<std::int32_t>(chunk, at + 2);
        visit(code_address + start + at + instruction_bytes + static_cast<std::uint64_t>(distance));
      }
    }
  }
}

/// Returns the signed 21-bit operand of `adr` or `adrp`, whose two lowest bits are stored apart.
std::uint64_t adr_operand(std::uint32_t instruction) {
  constexpr std::uint64_t sign = 1U << 20U;
  const std::uint64_t bits = ((instruction >> 3U) & 0x1FFFFCU) | ((instruction >> 29U) & 3U);
  return (bits ^ sign) - sign;
}

/// Finds `adr`, and each `add` to a register that an earlier `adrp` loaded with the address of a page.
template <class Visitor>
void scan_aarch64(const Bytes& code, std::uint64_t code_address, const Visitor& visit) {
  constexpr std::uint32_t adr_opcode_bits = 0x9F000000;
  constexpr std::uint32_t adr = 0x10000000;
  constexpr std::uint32_t adrp = 0x90000000;
  constexpr std::uint32_t add_opcode_bits = 0xFFC00000;
  constexpr std::uint32_t add_immediate = 0x91000000;
  constexpr std::uint64_t page_bytes = 4096;
  constexpr std::size_t registers = 32;
  std::array<std::uint64_t, registers> pages{};
  for (std::uint64_t start = 0; start < code.size(); start += chunk_bytes) {
    const std::string chunk = code.peek(start, chunk_bytes);
    for (std::size_t at = 0; at < chunk.size(); at += sizeof(std::uint32_t)) {
      const auto instruction = value_at<std::uint32_t>(chunk, at);
      const std::uint64_t address = code_address + start + at;
      if ((instruction & adr_opcode_bits) == adr) {
        visit(address + adr_operand(instruction));
      } else if ((instruction & adr_opcode_bits) == adrp) {
        pages.at(instruction % registers) = (address / page_bytes + adr_operand(instruction)) * page_bytes;
      } else if ((instruction & add_opcode_bits) == add_immediate) {
        visit(pages.at((instruction >> 5U) % registers) + (instruction >> 10U) % page_bytes);
      }
    }
  }
}

}  // namespace

std::set<std::uint64_t> find_addresses_in_code(const Bytes& code, std::uint64_t code_address,
                                               std::uint16_t machine,
                                               const std::set<std::uint64_t>& addresses) {
  std::set<std::uint64_t> found;
  if (addresses.empty()) {
    return found;
  }
  const auto visit = [&, lowest = *addresses.begin(), highest = *addresses.rbegin()](std::uint64_t address) {
    if (address >= lowest && address <= highest && addresses.contains(address)) {
      found.insert(address);
    }
  };
  if (machine == EM_AARCH64) {
    scan_aarch64(code, code_address, visit);
  } else {
    scan_x86_64(code, code_address, visit);
  }
  return found;
}

}  // namespace gpumatrix
