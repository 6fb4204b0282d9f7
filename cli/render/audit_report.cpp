#include "cli/render/audit_report.hpp"

#include "cli/render/markdown.hpp"
#include "cli/render/outcome.hpp"
#include "core/cuda/driver_support.hpp"
#include "core/cuda/promise.hpp"
#include "core/text/encoding.hpp"
#include "core/text/format.hpp"
#include "core/text/units.hpp"

namespace gpumatrix::cli {
namespace {

constexpr std::size_t max_findings_on_screen = 8;
/// GitHub accepts a job summary of up to 1 MB.
constexpr std::size_t max_findings_in_summary = 50;

/// Returns the compute capability of a target's GPU, or nothing for a future GPU.
std::optional<Capability> capability_of(const TargetReport& target) {
  std::string_view number = target.gpu;
  consume_prefix(number, "sm_");
  return Capability::parse(number);
}

/// Returns the "minimum driver" column: "570", or a range such as "525 to 580" if newer drivers drop the GPU.
std::string describe_drivers(const TargetReport& target) {
  const std::optional<DriverVersion> last = drivers_supporting(capability_of(target)).last;
  std::string first = target.minimum_driver.value_or(DriverVersion()).text();
  if (!last || !can_run(target.outcome)) {
    return first;
  }
  return formatted("{} to {}", first.empty() ? "up" : first, last->text());
}

bool has_device_code(const FileReport& file) {
  return file.fatbins > 0 && std::ranges::any_of(file.targets, [](const TargetReport& target) {
           return target.outcome != Outcome::no_device_code;
         });
}

std::string indented(const std::string& lines) {
  return join(split(lines, "\n"), "", [](const std::string& line) { return "  " + line + "\n"; });
}

/// Describes what the GPUs that use an arch would run without it, as in "sm_86, sm_89: native (sm_80)".
std::string describe_fallbacks(const ArchShare& share) {
  if (!share.fallbacks) {
    return {};
  }
  std::vector<std::pair<std::string, Strings>> groups;
  for (const ArchFallback& fallback : *share.fallbacks) {
    std::string result = outcome_cell(fallback.outcome).text;
    if (!fallback.archs.empty() && fallback.outcome != Outcome::fails) {
      result += formatted(" ({})", join(fallback.archs, ", "));
    }
    if (groups.empty() || groups.back().first != result) {
      groups.emplace_back(result, Strings());
    }
    groups.back().second.push_back(fallback.gpu);
  }
  if (groups.empty()) {
    return "no audited GPU uses it";
  }
  return join(groups, "; ",
              [](const auto& group) { return formatted("{}: {}", join(group.second, ", "), group.first); });
}

/// Renders one file's report: a summary line, a table of its archs, and a table of the outcome on each GPU.
std::string render_file(const FileReport& file) {
  std::string text = styled(Stream::out, Tone::strong, file.path) + ": ";
  if (has_device_code(file)) {
    text += formatted("{}{}{}, {}\n", file.host, file.host.empty() ? "" : ", ",
                      count_of(static_cast<std::size_t>(file.fatbins), "fatbin"),
                      count_of(static_cast<std::size_t>(file.images), "image"));
    std::vector<TableRow> archs;
    archs.reserve(file.archs.size());
    for (const ArchShare& share : file.archs) {
      archs.push_back(plain_row(
          {share.arch, std::to_string(share.images), format_size(share.bytes), describe_fallbacks(share)}));
    }
    std::vector<TableRow> targets;
    targets.reserve(file.targets.size());
    for (const TargetReport& target : file.targets) {
      targets.push_back({{.text = target.gpu},
                         outcome_cell(target.outcome),
                         {.text = describe_drivers(target)},
                         {.text = target.reason}});
    }
    text += indented(render_table({"arch", "images", "bytes", "if dropped"}, archs)) +
            indented(render_table({"GPU", "outcome", "minimum driver", "reason"}, targets));
  } else if (std::ranges::count(file.targets, Outcome::not_inspected, &TargetReport::outcome) > 0) {
    text += "not inspected\n";
  } else {
    text += "no device code\n";
  }
  return text +
         printable(join(file.notes, "", [](const std::string& note) { return "  note: " + note + "\n"; }));
}

Tone tone_of(AuditSeverity severity) {
  if (severity == AuditSeverity::error) {
    return Tone::bad;
  }
  return severity == AuditSeverity::warning ? Tone::caution : Tone::quiet;
}

/// Returns the word for a package's verdict, and its color.
TableCell verdict_of(const PackageReport& package, bool has_promise) {
  if (package.files_with_code == 0 && std::ranges::all_of(package.targets, [](const TargetReport& target) {
        return target.outcome == Outcome::no_device_code;
      })) {
    return {.text = "no device code", .tone = package.passed ? Tone::quiet : Tone::bad};
  }
  if (!package.passed) {
    return {.text = "fails", .tone = Tone::bad};
  }
  if (std::ranges::count(package.targets, Outcome::not_inspected, &TargetReport::outcome) > 0) {
    return {.text = "no errors, but some code was not inspected", .tone = Tone::caution};
  }
  // Without a promise there is nothing to pass, and neither is there if no code could be judged.
  if (!has_promise || std::ranges::none_of(package.targets, can_run, &TargetReport::outcome)) {
    return {.text = "has device code", .tone = Tone::plain};
  }
  return {.text = "passes", .tone = Tone::good};
}

/// Returns a package's findings with paths that are relative to the package, which its verdict line already
/// names.
std::vector<FileFinding> relative_findings(const PathAudit& audit, std::size_t index) {
  const std::string& root = audit.report.packages[index].path;
  std::vector<FileFinding> findings = audit.package_findings[index];
  for (FileFinding& finding : findings) {
    const std::size_t start = finding.path.find_first_not_of("/!", root.size());
    finding.path =
        start == std::string::npos ? fs::path(root).filename().string() : finding.path.substr(start);
  }
  return findings;
}

std::string render_package(const PathAudit& audit, std::size_t index, std::size_t limit) {
  const PackageReport& package = audit.report.packages[index];
  const TableCell verdict = verdict_of(package, audit.has_promise);
  std::string text = formatted("{}: {}", styled(Stream::out, Tone::strong, package.path),
                               styled(Stream::out, verdict.tone, verdict.text));
  if (package.files_with_code > 1) {
    text += formatted(" ({} files with device code)", package.files_with_code);
  }
  if (const std::string outcomes = describe_outcomes(package.targets); !outcomes.empty()) {
    text += "\n  " + outcomes;
  }
  return text + "\n" + render_file_findings(relative_findings(audit, index), limit);
}

std::string summarize_findings(const std::vector<FileFinding>& findings) {
  const std::vector<FindingGroup> groups = group_across_files(findings);
  std::string text;
  for (const FindingGroup& group :
       std::span(groups).first(std::min(groups.size(), max_findings_in_summary))) {
    text += formatted("- **{}:** {}\n", name_of(group.first.severity), escape_markdown(group.text()));
    if (!group.first.fix.empty()) {
      text += formatted("  - Fix: {}\n", escape_markdown(group.first.fix));
    }
  }
  if (groups.size() > max_findings_in_summary) {
    text += formatted("- and {} more\n", groups.size() - max_findings_in_summary);
  }
  return text.empty() ? text : text + "\n";
}

}  // namespace

std::string describe_outcomes(const std::vector<TargetReport>& targets) {
  std::map<Outcome, Strings> gpus;
  MinimumDriver driver;
  for (const TargetReport& target : targets) {
    if (target.outcome != Outcome::no_device_code) {
      gpus[target.outcome].push_back(target.gpu);
      driver.add({.capability = capability_of(target)}, target.minimum_driver);
    }
  }
  Strings parts;
  for (const auto& [outcome, names] : gpus) {
    parts.push_back(formatted("{} on {}", outcome_cell(outcome).text, join(names, ", ")));
  }
  if (const std::optional<DriverVersion> minimum = driver.get()) {
    parts.push_back("needs driver " + minimum->text());
  }
  return join(parts, "; ");
}

std::string render_file_findings(const std::vector<FileFinding>& findings, std::size_t limit,
                                 const std::string& label) {
  const std::vector<FindingGroup> groups = group_across_files(findings);
  std::string text;
  for (const FindingGroup& group : std::span(groups).first(std::min(groups.size(), limit))) {
    const AuditSeverity severity = group.first.severity;
    text += formatted("  {}: {}\n", styled(Stream::out, tone_of(severity), name_of(severity)),
                      printable(label.empty() ? group.text() : formatted("{}: {}", label, group.text())));
    if (!group.first.fix.empty() && severity != AuditSeverity::note) {
      text += formatted("    fix: {}\n", printable(group.first.fix));
    }
  }
  if (groups.size() > limit) {
    text += formatted("  and {}, which --json lists\n", count_of(groups.size() - limit, "more finding"));
  }
  return text;
}

std::string render_audit(const PathAudit& audit, bool verbose) {
  std::string text = verbose ? join(audit.report.files, "", render_file) : "";
  for (std::size_t index = 0; index < audit.report.packages.size(); ++index) {
    text += render_package(audit, index, verbose ? SIZE_MAX : max_findings_on_screen);
  }
  return text + render_file_findings(audit.general_findings, SIZE_MAX);
}

std::string render_audit_summary(const PathAudit& audit) {
  std::string text;
  for (std::size_t index = 0; index < audit.report.packages.size(); ++index) {
    const PackageReport& package = audit.report.packages[index];
    const TableCell verdict = verdict_of(package, audit.has_promise);
    text += formatted("### {}{}: {}\n\n", status_emoji(verdict.tone), escape_markdown(package.path),
                      verdict.text);
    if (const std::string outcomes = describe_outcomes(package.targets); !outcomes.empty()) {
      text += escape_markdown(outcomes) + "\n\n";
    }
    text += summarize_findings(relative_findings(audit, index));
  }
  return text + summarize_findings(audit.general_findings);
}

}  // namespace gpumatrix::cli
