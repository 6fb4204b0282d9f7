#include "core/text/encoding.hpp"
#include "core/text/glob.hpp"
#include "core/text/suggest.hpp"
#include "core/text/units.hpp"
#include "core/text/workflow_commands.hpp"
#include "tests/support/fixtures.hpp"

namespace gpumatrix::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

TEST(Units, DurationsNeedAUnit) {
  EXPECT_EQ(parse_duration("730d"), std::chrono::days(730));
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("1.5 Hours"), 90min);
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  for (const char* text : {"30", "", "0s", "-5m", "5 parsecs", "1..5h", "99999d"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
  EXPECT_EQ(format_duration(1500ms), "1.5s");
  EXPECT_EQ(format_duration(65s), "1m05s");
  EXPECT_EQ(format_duration(2h), "2h");
}

TEST(Units, SizesAreDecimalUnlessMarkedBinary) {
  EXPECT_EQ(parse_size("40G"), 40'000'000'000);
  EXPECT_EQ(parse_size("1.5 MiB"), 1'572'864);
  EXPECT_EQ(parse_size("40"), std::nullopt);
  EXPECT_EQ(format_size(999'990), "1.0 MB");
}

TEST(Units, TimesAreRfc3339) {
  const Time time(1'700'000'000'007ms);
  EXPECT_EQ(format_time(time), "2023-11-14T22:13:20.007Z");
  EXPECT_EQ(parse_time("2023-11-14T22:13:20.007Z"), time);
  EXPECT_EQ(parse_time("2023-11-14T23:43:20.007999+01:30"), time);
  EXPECT_EQ(parse_time("2023-11-14T22:13:20Z"), time - Duration(7));
  EXPECT_EQ(parse_time("2023-11-14T22:13:20"), std::nullopt);
  EXPECT_EQ(parse_time("yesterday"), std::nullopt);
}

TEST(Glob, OnlyADoubleStarMatchesAcrossFolders) {
  EXPECT_TRUE(path_glob_matches("./build/*.so", "build/a.so"));
  EXPECT_FALSE(path_glob_matches("build/*.so", "build/lib/a.so"));
  EXPECT_TRUE(path_glob_matches("build/**/*.so", "build/a.so"));
  EXPECT_TRUE(path_glob_matches("build/**/*.so", "build/x/y/a.so"));
  EXPECT_FALSE(path_glob_matches("build/**/*.so", "other/a.so"));
}

TEST(Glob, DetectsPathsThatLeaveTheirFolder) {
  EXPECT_TRUE(is_safe_relative_path("a/..b/c"));
  for (const char* path : {"", ".", "/etc/passwd", "../a", "a/../../b"}) {
    EXPECT_FALSE(is_safe_relative_path(path)) << path;
  }
}

TEST(Encoding, TextFromAnyEditorReadsTheSame) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBFx: é\r\ny\r"), "x: é\ny\n");
  EXPECT_EQ(decode_text("\xFF\xFEx\0\xE9\0\r\0\n\0\x3D\xD8\x00\xDE"s), "xé\n😀");
  EXPECT_EQ(decode_text("\xFE\xFF\0x"s), "x");
  EXPECT_THAT(input_error_of([] { decode_text("ok\ncaf\xE9\n"); }), HasSubstr("line 2 is not UTF-8"));
}

TEST(Encoding, InvalidUtf16IsRejected) {
  EXPECT_THAT(input_error_of([] { decode_text("\xFF\xFEx"); }), HasSubstr("in the middle of a character"));
  EXPECT_THAT(input_error_of([] { decode_text("\xFF\xFE\x3D\xD8x\0"s); }), HasSubstr("not valid UTF-16"));
}

TEST(Encoding, OverlongSurrogateAndTruncatedSequencesAreNotUtf8) {
  EXPECT_TRUE(is_utf8("aé€😀"));
  for (const char* text :
       {"\xC0\xAF", "\xE0\x80\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\x80"}) {
    EXPECT_FALSE(is_utf8(text)) << testing::PrintToString(text);
  }
}

TEST(Encoding, ReplacingAnInvalidByteKeepsTheCharactersAfterIt) {
  EXPECT_EQ(replace_invalid_utf8("caf\xE9\né\xE2\x82"), "caf\uFFFD\né\uFFFD\uFFFD");
}

TEST(Encoding, PrintableTextHasNoControlSequences) {
  EXPECT_EQ(printable("\x1b[31mred\x1b[0m\a\ttab\n\xFF"), "red\ttab\n\uFFFD");
}

TEST(Suggest, SuggestsTheClosestWordOrListsAllOfThem) {
  EXPECT_EQ(suggest("Arhcs", {"pools", "archs"}), "did you mean 'archs'?");
  EXPECT_EQ(suggest("zzzz", {"pools", "archs"}), "use one of: pools, archs");
}

TEST(WorkflowCommands, AreEscapedEvenIfSplitAcrossChunks) {
  const std::string text = "::error::a\n \t::add-mask::b\r\u00A0::x::\nstd::c :: d ###[e] #[f]";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    WorkflowCommandFilter commands;
    const std::string first = commands.filter(text.substr(0, cut));
    EXPECT_EQ(first + commands.filter(text.substr(cut)),
              ": :error::a\n \t: :add-mask::b\r\u00A0: :x::\nstd::c :: d ### [e] #[f]");
  }
}

}  // namespace
}  // namespace gpumatrix::test
