// Tests pruning one binary in memory, and the verification of the result.

#include <random>

#include "core/binary/audit/device_audit.hpp"
#include "core/files/paths.hpp"
#include "core/prune/promise_policy.hpp"
#include "core/prune/report.hpp"
#include "core/prune/rewrite/elf_references.hpp"
#include "core/prune/verify/verify.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

constexpr Capability ampere{8, 0};
constexpr Capability hopper{9, 0};
constexpr const char* library = "128-three-units-x86_64.so";

/// A binary and its pruned copy.
struct Pruned {
  Pruned(std::string content, const std::function<ImageSelection(Binary&)>& select)
      : input(std::move(content)),
        before(Bytes(input), DataSearch::never),
        rewrite(plan_rewrite(Bytes(input), before, select(before), [](std::string image) { return image; })) {
    write_edited(Bytes(input), rewrite.edits, [&](std::string_view chunk) { output += chunk; });
  }
  Pruned(std::string content, const PruneGoal& goal)
      : Pruned(std::move(content), [&](Binary& binary) { return PromisePolicy(goal).select("", binary); }) {}

  [[nodiscard]] Binary verify() const {
    return verify_rewrite(Bytes(input), before, rewrite.selection, Bytes(output));
  }
  [[nodiscard]] std::string kept() const { return format_targets(targets_in(verify())); }

  std::string input;
  Binary before;
  Rewrite rewrite;
  std::string output;
};

PruneGoal for_gpu(Capability gpu) {
  return {.promise = {.gpus = {gpu}}};
}

Strings corpus_binaries() {
  Strings names;
  for (const fs::path& path : entries_matching(source_path("tests/corpus"), "*.*")) {
    if (Binary::recognizes(File::open(path).read(Binary::bytes_to_recognize))) {
      names.push_back(path.filename());
    }
  }
  return names;
}

TEST(Rewrite, EveryCorpusFileKeepsItsOutcomeOnTheGpuThatItIsPrunedFor) {
  for (const std::string& name : corpus_binaries()) {
    for (const Device& device : known_devices()) {
      SCOPED_TRACE(name + " for " + device.name());
      const PruneGoal goal =
          device.capability ? for_gpu(*device.capability) : PruneGoal{.promise = {.future = true}};
      Pruned pruned(corpus_file(name), goal);
      Binary after = pruned.verify();
      const Outcome old = audit_on_device(pruned.before, device).target.outcome;
      const Outcome now = audit_on_device(after, device).target.outcome;
      EXPECT_TRUE(can_run(old) ? now == old : !can_run(now)) << name_of(old) << " became " << name_of(now);
      EXPECT_EQ(Pruned(pruned.output, goal).output, pruned.output);
    }
  }
}

TEST(Rewrite, AnyChoiceOfImagesPassesVerification) {
  constexpr unsigned seeds = 8;
  for (const std::string& name : corpus_binaries()) {
    for (unsigned seed = 0; seed < seeds; ++seed) {
      std::mt19937 random(seed);
      const Pruned pruned(corpus_file(name), [&](const Binary& binary) {
        ImageSelection selection;
        for (const Fatbin& fatbin : binary.fatbins()) {
          selection.push_back({.recompress = random() % 4 == 0});
          std::generate_n(std::back_inserter(selection.back().keeps), fatbin.images.size(),
                          [&] { return random() % 2 == 0; });
        }
        return selection;
      });
      EXPECT_EQ(input_error_of([&] { std::ignore = pruned.verify(); }), "no error")
          << name << " with seed " << seed;
      EXPECT_LE(pruned.output.size(), pruned.input.size());
    }
  }
}

TEST(Rewrite, ElfFilesArchivesAndFatbinsShrink) {
  for (const char* name : {library, "128-three-units-aarch64.so", "118-all.o", "118-vendor-unpruned.a",
                           "mixed-old75-new80.fatbin"}) {
    const Pruned pruned(corpus_file(name), for_gpu({7, 5}));
    EXPECT_LT(pruned.output.size(), pruned.input.size()) << name;
    EXPECT_EQ(pruned.rewrite.not_shrunk, "") << name;
  }
}

TEST(Rewrite, WindowsFilesAndFilesWithTrailingDataAreCompactedInPlace) {
  const Pruned windows(corpus_file("124-sm80-ptx80.dll"), for_gpu(ampere));
  EXPECT_EQ(windows.kept(), "sm_80");
  EXPECT_EQ(windows.output.size(), windows.input.size());

  const Pruned appended(corpus_file(library) + "a signature", for_gpu(ampere));
  EXPECT_EQ(appended.kept(), "sm_80");
  EXPECT_EQ(appended.output.size(), appended.input.size());
  EXPECT_THAT(appended.rewrite.not_shrunk, HasSubstr("data after its last section"));
}

TEST(Rewrite, AFatbinWithUnknownFlagsIsLeftAlone) {
  std::string content = corpus_file(library);
  constexpr std::size_t high_flags_offset = 16 + 46;
  content[content.find(fatbin_magic) + high_flags_offset] = 1;
  const Pruned pruned(content, for_gpu(ampere));
  EXPECT_THAT(pruned.rewrite.skipped, ElementsAre(HasSubstr("does not know")));
  EXPECT_THAT(pruned.verify().fatbins().at(0).images, SizeIs(4));
  EXPECT_THAT(pruned.verify().fatbins().at(1).images, SizeIs(1));
}

TEST(Rewrite, AFatbinThatIsPointedIntoIsLeftAlone) {
  std::string content = corpus_file(library);
  const Elf elf{Bytes(content)};
  const FatbinReference last = find_fatbin_references(elf, read_fatbin_sections(elf)).back();
  content.replace(last.fields.front(), sizeof last.address, bytes_of(last.address + 16));
  const Pruned pruned(content, for_gpu(ampere));
  EXPECT_THAT(pruned.rewrite.skipped, ElementsAre(HasSubstr("points into the middle")));
  EXPECT_THAT(pruned.verify().fatbins().at(2).images, SizeIs(4));
}

TEST(Verification, NoticesAChangeToAnyKeptByte) {
  for (const char* name : {library, "118-vendor-unpruned.a", "124-sm80-ptx80.dll"}) {
    Pruned pruned(corpus_file(name), for_gpu(ampere));
    // Skip padding, and the program headers, in which some fields have no effect.
    for (std::size_t at = pruned.output.starts_with(elf_magic) ? 1024 : 0; at < pruned.output.size();
         at += 7) {
      if (pruned.output[at] != '\0') {
        pruned.output[at] ^= 0x10;
        EXPECT_NE(input_error_of([&] { std::ignore = pruned.verify(); }), "no error") << name << " at " << at;
        pruned.output[at] ^= 0x10;
      }
    }
  }
}

TEST(Verification, NoticesAPointerToTheWrongFatbinAndAMisplacedSegment) {
  Pruned pruned(corpus_file(library), for_gpu(ampere));
  const std::string sound = pruned.output;
  const Elf elf{Bytes(sound)};
  const std::vector<FatbinSection> sections = read_fatbin_sections(elf);
  const FatbinReference last = find_fatbin_references(elf, sections).back();
  for (const std::uint64_t field : last.fields) {
    pruned.output.replace(field, sizeof last.address, bytes_of(sections.at(0).address_of(0)));
  }
  EXPECT_THAT(input_error_of([&] { std::ignore = pruned.verify(); }),
              HasSubstr("no longer leads to its fatbin"));

  pruned.output = sound;
  const std::size_t fourth_offset =
      elf.header().e_phoff + 3 * sizeof(Elf64_Phdr) + offsetof(Elf64_Phdr, p_offset);
  pruned.output.replace(fourth_offset, 8, bytes_of(value_at<std::uint64_t>(sound, fourth_offset) + 4096));
  EXPECT_THAT(input_error_of([&] { std::ignore = pruned.verify(); }),
              HasSubstr("map a part of it differently"));
}

TEST(PromisePolicy, KeepsWhatThePromisedGpusLoadAndTheirVariants) {
  EXPECT_EQ(Pruned(corpus_file(library), {.promise = {.gpus = {{8, 6}}, .future = true}}).kept(),
            "sm_80 compute_90");
  EXPECT_EQ(Pruned(corpus_file("129-sm90-sm90a.o"), for_gpu(hopper)).kept(), "sm_90 sm_90a");
  EXPECT_EQ(
      Pruned(corpus_file(library), {.promise = {.gpus = {hopper}}, .keep = {*Target::parse("compute_90")}})
          .kept(),
      "compute_90");
}

TEST(PromisePolicy, AFatbinThatTheAuditExemptsStaysRecognizable) {
  const Pruned plain(corpus_file("129-kernel-free-unit-lacks-sm90.elf"), for_gpu(hopper));
  Binary kernel_free = plain.verify();
  EXPECT_EQ(audit_on_device(kernel_free, {.capability = hopper}).target.outcome, Outcome::native);

  const Pruned partial(corpus_file("129-two-units-one-lacks-sm90.elf"),
                       {.promise = {.gpus = {hopper}}, .allow_partial = {"sec*"}});
  Binary allowed = partial.verify();
  EXPECT_EQ(audit_on_device(allowed, {.capability = hopper}, {.allow_partial = {"sec*"}}).target.outcome,
            Outcome::native);
}

TEST(PromisePolicy, ToolkitFatbinsAreStillRecognizedAfterPruning) {
  const std::string vendor = corpus_file("118-vendor-unpruned.a");
  FatbinOrigins origins;
  origins.add_library("libvendor.a", Binary(Bytes(vendor), DataSearch::never));
  const Pruned pruned(vendor, {.promise = {.gpus = {{7, 0}}, .driver = DriverVersion("570")},
                               .recompress = true,
                               .toolkit = &origins});
  EXPECT_NE(origins.find(pruned.verify().fatbins().at(0)), nullptr);
  EXPECT_EQ(origins.find(Pruned(corpus_file(library), for_gpu(ampere)).verify().fatbins().at(0)), nullptr);
}

TEST(PromisePolicy, RecompressesOnlyIfEveryPromisedDriverReadsZstd) {
  const auto recompress = [](const char* name, Capability gpu, const char* driver) {
    return input_error_of([&] {
      const Pruned pruned(
          corpus_file(name),
          {.promise = {.gpus = {gpu}, .driver = DriverVersion::parse(driver)}, .recompress = true});
      EXPECT_TRUE(pruned.verify().fatbins().at(0).images.at(0).zstd);
    });
  };
  EXPECT_EQ(recompress(library, ampere, "550"), "no error");
  EXPECT_EQ(recompress("130-sm90.o", hopper, ""), "no error");
  EXPECT_EQ(recompress("128-sm100-ptx100.o", {10, 0}, ""), "no error");
  EXPECT_THAT(recompress(library, ampere, "535"), HasSubstr("zstd needs driver 550.54.14"));
  EXPECT_THAT(recompress(library, ampere, ""), HasSubstr("with driver 525"));
  EXPECT_THAT(recompress("118-sm35-ptx35.o", {3, 5}, "570"), HasSubstr("no driver for sm_35 reads zstd"));
}

}  // namespace
}  // namespace gpumatrix::test
