#include "core/binary/audit/file_audit.hpp"

#include "core/binary/audit/arch_fallbacks.hpp"
#include "core/binary/audit/gate.hpp"
#include "core/binary/audit/prune_plan.hpp"
#include "core/binary/object/ar.hpp"
#include "core/text/format.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

constexpr Capability hopper{9, 0};

/// A binary in memory, loaded from a file in tests/corpus or from a string of bytes.
struct Sample {
  explicit Sample(const std::string& name) : Sample(corpus_file(name), false) {}
  Sample(std::string content, bool deep)
      : bytes(std::move(content)), binary(Bytes(bytes), deep ? DataSearch::always : DataSearch::never) {}

  /// Audits the binary on a Hopper GPU. An empty `driver` means whichever driver the code needs.
  TargetReport audit(const char* driver = "580", bool force_jit = false) {
    return audit_on_device(
               binary, {.capability = hopper, .driver = DriverVersion::parse(driver), .force_jit = force_jit})
        .target;
  }

  std::string bytes;
  Binary binary;
};

/// Converts the CUDA error codes that were recorded on a GPU into an outcome. For example, "0" gives "runs",
/// "0,209" gives "partial", and "209" gives "fails".
std::string observed_outcome(const std::string& codes) {
  const Strings each = split(codes, ",");
  const auto passes = std::ranges::count(each, "0");
  if (passes == std::ssize(each)) {
    return "runs";
  }
  return passes == 0 ? "fails" : "partial";
}

TEST(Audit, AgreesWithResultsFromARealGpu) {
  const Strings rows = split(corpus_file("observed.tsv"), "\n");
  ASSERT_GT(rows.size(), 50U);
  for (const std::string& row : std::span(rows).subspan(1)) {
    const Strings columns = split(row, "\t");
    Sample sample(columns.at(0));
    for (const bool force_jit : {false, true}) {
      const std::string& codes = columns.at(force_jit ? 5 : 4);
      const TargetReport report = sample.audit("580", force_jit);
      // Error 300 means that code in a fatbin that loads calls code in one that does not. The audit does not
      // follow calls, so it reports such a file as partial.
      const std::string expected = codes == "300" ? "partial" : observed_outcome(codes);
      EXPECT_TRUE(codes == "-" || expected == (can_run(report.outcome) ? "runs" : name_of(report.outcome)))
          << row << (force_jit ? "\nforced: " : "\n") << name_of(report.outcome) << ": " << report.reason;
    }
  }
}

TEST(Audit, NamesTheObjectAndTheSymbolsThatWillFail) {
  EXPECT_EQ(Sample("129-two-units-one-lacks-sm90.elf").audit().reason,
            "its cubins are sm_80, and it has no PTX; kernel second will fail");
  EXPECT_THAT(Sample("129-constant-unit-lacks-sm90.elf").audit().reason,
              HasSubstr("code that uses table will fail"));
  EXPECT_THAT(Sample("129-rdc-callee-lacks-ptx.elf").audit().reason, HasSubstr("triple(int)"));
  EXPECT_THAT(Sample("118-vendor-pruned-to-nothing.a").audit().reason,
              testing::ContainsRegex(R"(\.o: pruning removed all of its images)"));
}

TEST(Audit, DerivesTheMinimumDriverFromTheImages) {
  for (const auto& [name, driver] : std::map<std::string, std::string>{{"118-sm90.o", "520"},
                                                                       {"120-sm90a.o", "525.60.13"},
                                                                       {"130-sm90.o", "580"},
                                                                       {"128-sm90-size.o", "550.54.14"},
                                                                       {"126-sm89-ptx89.o", "555"},
                                                                       {"132-ptx90.o", "595"}}) {
    EXPECT_EQ(Sample(name).audit("").minimum_driver.value_or(DriverVersion()).text(), driver) << name;
  }
  // Hopper GPUs need driver 520 anyway, so use a Volta GPU to see the minimum driver of CUDA 11.
  Sample volta("118-sm70.o");
  EXPECT_EQ(audit_on_device(volta.binary, {.capability = Capability::parse("7.0")}).target.minimum_driver,
            DriverVersion("450.80.02"));
  EXPECT_EQ(Sample("130-sm90.o").audit("575").outcome, Outcome::fails);
}

TEST(Audit, ReadsAStandaloneCubinAsAFatbinWithOneImage) {
  for (const auto& [name, label] : std::map<std::string, std::string>{{"118-sm70.o", "sm_70"},
                                                                      {"120-sm90a.o", "sm_90a"},
                                                                      {"130-sm90a-ptx90a.o", "sm_90a"},
                                                                      {"130-sm120f.o", "sm_120f"}}) {
    const Sample object(name);
    const auto& images = object.binary.fatbins().at(0).images;
    const Sample cubin(std::ranges::find(images, label, &StoredImage::label)->unpack(), false);
    EXPECT_EQ(cubin.binary.fatbins().at(0).images.at(0).label, label) << name;
  }
}

TEST(Audit, DeepFindsAFatbinInADataSection) {
  std::string bytes = corpus_file("118-sm90.o");
  for (std::size_t at = bytes.find(".nv_fatbin"); at != std::string::npos;
       at = bytes.find(".nv_fatbin", at)) {
    bytes.replace(at, 3, ".my");
  }
  EXPECT_EQ(Sample(bytes, false).audit().outcome, Outcome::not_inspected);
  EXPECT_EQ(Sample(bytes, true).audit().outcome, Outcome::native);
}

TEST(Audit, RejectsTruncatedFiles) {
  for (const char* name : {"118-sm90.o", "129-rdc-sm80.elf", "118-vendor-unpruned.a"}) {
    const std::string whole = corpus_file(name);
    for (std::size_t size = 9; size + 1 < whole.size(); ++size) {
      ASSERT_THROW(Sample(whole.substr(0, size), false), CorruptFile) << name << " at " << size;
    }
  }
  EXPECT_THROW(Sample(corpus_file("102-ptx75.ptx").substr(0, 400), false), CorruptFile);
  EXPECT_THROW(Sample(corpus_file("mixed-new75-old80.fatbin").substr(0, 400), false), CorruptFile);
}

TEST(Symbols, AreReadFromPtx) {
  const Symbols symbols = read_ptx_symbols(R"(.version 8.0
.target sm_80
.file 1 "a{.cu"
.extern .func (.param .b32 r) vprintf(.param .b64 p);
.const .align 4 .b8 table[2] = {1, 2};  // .entry not_one
.func local() { ret; }
.visible .func (.param .b32 r) _Z6triplei(.param .b32 x) { ret; }
.visible .entry fill(.param .u64 .ptr .global p) .maxntid 32, 1, 1 { { .reg .b32 r; } ret; })");
  EXPECT_THAT(symbols.kernels, ElementsAre("fill"));
  EXPECT_THAT(symbols.others, ElementsAre("table", "_Z6triplei"));
}

/// Returns "ARCH: GPU OUTCOME REPLACEMENTS" for each arch of a corpus file that one of the GPUs uses.
Strings fallbacks_of(const std::string& name, const Promise& promise) {
  Sample sample(name);
  FileAudit audit = audit_file(name, sample.binary, promise.devices());
  add_arch_fallbacks(audit, sample.binary, {});
  Strings lines;
  for (const ArchShare& share : audit.contents.archs) {
    for (const auto& [gpu, archs, outcome] : share.fallbacks.value()) {
      lines.push_back(formatted("{}: {} {} {}", share.arch, gpu, name_of(outcome), join(archs, ",")));
    }
  }
  return lines;
}

TEST(ArchFallbacks, SayWhatEachGpuWouldRunWithoutAnArch) {
  EXPECT_THAT(fallbacks_of("128-three-units-x86_64.so", {.gpus = {{8, 6}, hopper}, .future = true}),
              ElementsAre("sm_80: sm_86 fails ", "sm_90: sm_90 jit compute_90", "compute_90: future fails "));
  EXPECT_THAT(fallbacks_of("118-sm80-sm86-sm89.o", {.gpus = {{8, 9}}}),
              ElementsAre("sm_89: sm_89 native sm_86"));
}

TEST(ArchFallbacks, CountThePtxOfRelocatableCode) {
  EXPECT_THAT(fallbacks_of("129-rdc-sm80-ptx80.elf", {.gpus = {{8, 0}}}),
              ElementsAre("sm_80: sm_80 jit compute_80"));
}

TEST(LinkLimit, IsReportedOnceDeviceCodeNearsTwoGigabytes) {
  const auto findings_with = [](std::uint64_t extra_bytes) {
    // Enlarge the only image of a fatbin, in a sparse file.
    const Sample sample("118-sm90.o");
    const Bytes& stored = sample.binary.fatbins().at(0).images.at(0).entry;
    std::string entry = stored.peek(0, stored.size());
    entry.replace(8, 8, bytes_of(value_at<std::uint64_t>(entry, 8) + extra_bytes));
    const Folder folder;
    folder.write("big", fatbin_header(entry.size() + extra_bytes) + entry);
    fs::resize_file(folder / "big", fs::file_size(folder / "big") + extra_bytes);
    const File file = File::open(folder / "big");
    Binary binary(Bytes(file), DataSearch::never);
    return join(audit_file("big", binary, {}).findings, " ", &FileFinding::code);
  };
  EXPECT_EQ(findings_with(1'500'000'000), "");
  EXPECT_EQ(findings_with(1'700'000'000), "near_link_limit");
}

TEST(PrunePlan, KeepsLowerMinorVersionsAndThePtxThatTheFileHas) {
  Sample vendor("118-vendor-unpruned.a");
  EXPECT_EQ(format_targets(targets_to_keep(vendor.binary, {.gpus = {{6, 1}, {7, 0}}, .future = true})),
            "sm_60 sm_70 compute_75");
}

TEST(PrunePlan, LossNamesTheTargetsToKeep) {
  Sample before("118-vendor-unpruned.a");
  Sample broken("118-vendor-pruned-keep-ptx70.a");
  Sample sound("118-vendor-pruned-keep-ptx75.a");
  const Promise promise{.gpus = {{7, 0}, hopper}};
  EXPECT_FALSE(find_prune_loss(before.binary, sound.binary, promise));
  EXPECT_FALSE(find_prune_loss(before.binary, broken.binary, {.gpus = {{7, 0}}}));
  const PruneLoss loss = find_prune_loss(before.binary, broken.binary, promise).value();
  EXPECT_THAT(loss.description, AllOf(testing::StartsWith("Hopper (sm_90)"), HasSubstr("fill would fail")));
  EXPECT_EQ(format_targets(loss.missing), "compute_75");
}

/// Audits files in tests/corpus, and returns the problems, one on each line. If `rules` lists no GPUs, the
/// files must run on Hopper.
std::string gate_problems(const Strings& files, Gate rules, const FatbinOrigins& origins = {}) {
  if (rules.promise.gpus.empty()) {
    rules.promise.gpus = {hopper};
  }
  return join(audit_artifacts(source_path("tests/corpus"), files, rules, origins).problems, "\n");
}

TEST(Gate, ReportsEachKindOfProblem) {
  EXPECT_EQ(gate_problems({"118-sm90.o", "main.cpp"}, {.declared = {*Target::parse("sm_90")}}), "");
  EXPECT_THAT(gate_problems({"118-sm90.o", "118-sm70.o"}, {}),
              testing::StartsWith("118-sm70.o will not run on Hopper (sm_90)"));
  EXPECT_THAT(gate_problems({"118-sm90.o"}, {.declared = {*Target::parse("sm_90a")}}),
              HasSubstr("no artifact has sm_90a"));
  EXPECT_THAT(gate_problems({"118-sm90.o"}, {.platform = Platform::sbsa}),
              HasSubstr("built for x86_64, not aarch64"));
  EXPECT_THAT(gate_problems({"118-sm90.o"}, {.max_size_bytes = 1000}),
              HasSubstr("total 8.9 kB, but 'max_size' is 1.0 kB"));
  EXPECT_THAT(gate_problems({"118-default.o"}, {.promise = {.jit = false}}), HasSubstr("needs JIT"));
  EXPECT_EQ(gate_problems({"main.cpp"}, {}), "the artifacts contain no device code");
}

TEST(Gate, AllowPartialMatchesKernelNamesButNeverAllowsACompleteFailure) {
  EXPECT_THAT(gate_problems({"129-two-units-one-lacks-sm90.elf"}, {.allow_partial = {"fill"}}),
              HasSubstr("will run only in part"));
  EXPECT_EQ(gate_problems({"129-two-units-one-lacks-sm90.elf"}, {.allow_partial = {"sec*"}}), "");
  EXPECT_THAT(gate_problems({"118-sm70.o"}, {.allow_partial = {"*"}}), HasSubstr("will not run"));
}

TEST(Gate, ToolkitFatbinsDoNotCountTowardDeclaredArchs) {
  FatbinOrigins origins;
  origins.add_library("libvendor.a", Sample("118-sm90.o").binary);
  EXPECT_THAT(
      gate_problems({"118-sm90.o", "118-default.o"}, {.declared = {*Target::parse("sm_90")}}, origins),
      HasSubstr("no artifact has sm_90"));
}

TEST(Gate, DetectsAnInstalledLibraryLinkedInsteadOfItsPrunedCopy) {
  const Sample before("118-vendor-unpruned.a");
  FatbinOrigins origins;
  origins.add_library("libvendor.a", before.binary);
  origins.add_pruned("libvendor.a", before.binary, Sample("118-vendor-pruned-keep-ptx75.a").binary);
  EXPECT_EQ(gate_problems({"118-vendor-pruned-keep-ptx75.a"}, {}, origins), "");
  EXPECT_THAT(gate_problems({"118-vendor-unpruned.a"}, {}, origins),
              HasSubstr("links the installed libvendor.a, not its pruned copy"));
}

/// Returns the first object of a static library in the corpus.
std::string vendor_object(const std::string& library) {
  const std::string bytes = corpus_file(library);
  return read_ar(Bytes(bytes)).at(0).bytes.peek(0, bytes.size());
}

TEST(Gate, ToolkitFatbinsMustRunWhereTheyRanBeforePruning) {
  const Folder folder;
  const auto write_library = [&](const std::string& name, const Strings& members) {
    std::string archive = "!<arch>\n";
    for (const std::string& member : members) {
      const std::string bytes = member.ends_with(".a") ? vendor_object(member) : corpus_file(member);
      archive += formatted("{:<48}{:<10}`\n{}{}", "member.o/", bytes.size(), bytes,
                           bytes.size() % 2 == 0 ? "" : "\n");
    }
    folder.write(name, archive);
  };
  write_library("specific.a", {"118-sm90.o", "118-sm70.o"});
  write_library("pruned.a", {"118-sm90.o", "118-vendor-pruned-keep-ptx70.a"});
  write_library("emptied.a", {"118-sm90.o", "118-vendor-pruned-to-nothing.a"});
  const auto problems = [&](const std::string& name, const FatbinOrigins& origins) {
    return audit_artifacts(folder.path(), {name}, {.promise = {.gpus = {hopper}}}, origins).problems.size();
  };
  FatbinOrigins origins;
  EXPECT_EQ(problems("specific.a", origins), 1U);
  origins.add_library("libspecific.a", Sample("118-sm70.o").binary);
  EXPECT_EQ(problems("specific.a", origins), 0U);
  for (const char* pruned : {"118-vendor-pruned-keep-ptx70.a", "118-vendor-pruned-to-nothing.a"}) {
    origins.add_pruned("libvendor.a", Sample("118-vendor-unpruned.a").binary, Sample(pruned).binary);
  }
  EXPECT_EQ(problems("pruned.a", origins), 1U);
  EXPECT_EQ(problems("emptied.a", origins), 1U);
}

}  // namespace
}  // namespace gpumatrix::test
