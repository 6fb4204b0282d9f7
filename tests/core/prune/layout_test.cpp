// Tests the decisions about where the parts of a pruned ELF file go.

#include "core/prune/rewrite/code_references.hpp"
#include "core/prune/rewrite/packing.hpp"
#include "core/prune/rewrite/segments.hpp"
#include "core/text/format.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

PackedFatbin movable(std::uint64_t address) {
  return {.address = address, .size = 80, .is_movable = true};
}

PackedFatbin fixed(std::uint64_t address) {
  return {.address = address, .size = 1000};
}

/// Returns the new addresses of all fatbins, and the gap.
std::string pack(const std::vector<PackedSection>& sections) {
  const Packing packing = pack_sections(sections);
  std::string text;
  for (const PackedSection& section : packing.sections) {
    text += join(section.fatbins, "",
                 [](const PackedFatbin& fatbin) { return formatted("{} ", fatbin.address); });
  }
  return formatted("{}gap {}-{}", text, packing.gap_start, packing.gap_end);
}

TEST(Packing, MovesFatbinsAwayFromTheLargerGap) {
  EXPECT_EQ(pack({{.start = 0, .end = 3000, .fatbins = {fixed(0), movable(1000), movable(2000)}}}),
            "0 1000 1080 gap 1160-3000");
  EXPECT_EQ(pack({{.start = 0, .end = 3000, .fatbins = {movable(0), movable(1000), fixed(2000)}}}),
            "1840 1920 2000 gap 0-1840");
}

TEST(Packing, FindsNoGapBetweenFatbinsThatCannotMove) {
  EXPECT_EQ(pack({{.start = 0, .end = 3000, .fatbins = {fixed(0), movable(1000), fixed(2000)}}}),
            "0 1000 2000 gap 0-0");
  EXPECT_EQ(pack({{.start = 0, .end = 2000, .fatbins = {movable(0), fixed(1000)}, .can_move_start = false}}),
            "0 1000 gap 0-0");
}

TEST(Packing, JoinsTheGapsOfTwoSectionsOnlyIfTheyTouch) {
  std::vector<PackedSection> sections{{.start = 0, .end = 1000, .fatbins = {movable(0)}},
                                      {.start = 1000, .end = 3000, .fatbins = {movable(1000)}}};
  EXPECT_EQ(pack(sections), "0 1000 gap 1080-3000");
  sections[0].touches_next = true;
  EXPECT_EQ(pack(sections), "0 2920 gap 80-2920");
}

TEST(CodeReferences, FindsAnX86AddressEvenAcrossTwoChunks) {
  for (const std::size_t offset : {std::size_t{0}, chunk_bytes - 3}) {
    // lea rdi, [rip - 0x107]
    const std::string code = std::string(offset, '\x90') + "\x48\x8D\x3D" + bytes_of(std::int32_t{-0x107});
    EXPECT_THAT(find_addresses_in_code(Bytes(code), 0x1000, EM_X86_64, {0xF00 + offset, 0xF08 + offset}),
                ElementsAre(0xF00 + offset));
  }
}

TEST(CodeReferences, FindsAnAarch64AddressButNotItsNeighborsOnThePage) {
  // adrp x3, +2 pages; nop; add x0, x3, #0x128; adr x1, -4
  const std::string code =
      bytes_of(std::array<std::uint32_t, 4>{0xD0000003, 0xD503201F, 0x9104A060, 0x10FFFFE1});
  EXPECT_THAT(find_addresses_in_code(Bytes(code), 0x1010, EM_AARCH64, {0x1018, 0x3000, 0x3128, 0x3130}),
              ElementsAre(0x1018, 0x3128));
}

Elf64_Phdr segment(Elf64_Word type, std::uint64_t offset, std::uint64_t size) {
  return {.p_type = type, .p_offset = offset, .p_vaddr = offset, .p_filesz = size, .p_memsz = size};
}

/// Cuts 4000 bytes out of the range from 1000 to 5100. Returns each segment as TYPE:OFFSET@ADDRESS+SIZE.
std::string cut(const std::vector<Elf64_Phdr>& segments, std::optional<std::uint64_t> property_note = {}) {
  const std::vector<Elf64_Shdr> sections{{.sh_flags = SHF_ALLOC, .sh_addr = 5104, .sh_offset = 5104}};
  try {
    return join(
        cut_segments(segments, sections, {.start = 1000, .end = 5100, .removed = 4000}, property_note), " ",
        [](const Elf64_Phdr& part) {
          return formatted("{}:{}@{}+{}", part.p_type, part.p_offset, part.p_vaddr, part.p_filesz);
        });
  } catch (const CannotShrink& reason) {
    return reason.what();
  }
}

TEST(Segments, TheSecondHalfTakesTheEntryOfANoteOtherThanTheProperties) {
  const std::vector segments{segment(PT_LOAD, 0, 6000), segment(PT_LOAD, 8000, 10),
                             segment(PT_NOTE, 100, 20)};
  EXPECT_EQ(cut(segments), "1:0@0+1000 1:1104@5104+896 1:4000@8000+10");
  EXPECT_THAT(cut(segments, 100), HasSubstr("no spare entry"));
}

TEST(Segments, AGapAtTheEndOfASegmentNeedsNoEntry) {
  EXPECT_EQ(cut({segment(PT_LOAD, 0, 5100), segment(PT_NOTE, 100, 20)}), "1:0@0+1000 4:100@100+20");
}

TEST(Segments, AnotherSegmentOverTheGapPreventsTheCut) {
  EXPECT_THAT(cut({segment(PT_LOAD, 0, 6000), segment(PT_GNU_RELRO, 0, 6000), segment(PT_NOTE, 100, 20)}),
              HasSubstr("exactly one loaded segment"));
}

}  // namespace
}  // namespace gpumatrix::test
