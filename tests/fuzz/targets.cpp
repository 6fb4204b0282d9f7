#include "tests/fuzz/targets.hpp"

#include <array>

#include "core/binary/audit/alternatives.hpp"
#include "core/binary/audit/file_audit.hpp"
#include "core/binary/audit/kernel_findings.hpp"
#include "core/binary/audit/load_checks.hpp"
#include "core/binary/audit/prune_plan.hpp"
#include "core/binary/diff/kernel_diff.hpp"
#include "core/binary/nvidia_libraries.hpp"
#include "core/binary/object/ar.hpp"
#include "core/binary/object/elf.hpp"
#include "core/binary/object/offload.hpp"
#include "core/cuda/arch_flags.hpp"
#include "core/cuda/toolkit_facts.hpp"
#include "core/diagnosis/image_layers.hpp"
#include "core/diagnosis/image_manifest.hpp"
#include "core/diagnosis/image_settings.hpp"
#include "core/matrix/plan.hpp"
#include "core/prune/promise_policy.hpp"
#include "core/prune/verify/verify.hpp"
#include "core/text/encoding.hpp"

namespace gpumatrix::test {
namespace {

/// Throws if an invariant does not hold.
void require(bool holds, const char* property) {
  if (!holds) {
    throw std::logic_error(property);
  }
}

void feed_binary(std::string_view input) {
  Binary binary(Bytes(input), DataSearch::always);
  const Promise promise{.gpus = {{7, 0}, {8, 7}, {9, 0}}, .future = true, .driver = DriverVersion("535")};
  const FileReport report = audit_file("input", binary, promise.devices()).report();
  for (const TargetReport& target : report.targets) {
    require(!can_run(target.outcome) || report.images > 0, "a file that runs has an image");
  }
  for (const Fatbin& fatbin : binary.fatbins()) {
    std::ignore = fatbin.fingerprint();
  }
  const KernelInventory inventory = read_inventory(binary);
  find_kernel_problems("input", inventory, promise.devices(), KernelFindings::all);
  require(compare_kernels(inventory, inventory, promise.devices()).empty(),
          "a file has the same kernels as itself");
  targets_to_keep(binary, promise);
  require(!find_prune_loss(binary, binary, promise), "comparing a file with itself finds no loss");
}

/// Overwrites the start of the input with a magic number, so that the fuzzer does not have to discover it,
/// and spends no time on other formats.
void feed_as(std::string_view magic, std::string_view input) {
  std::string file(input);
  file.replace(0, magic.size(), magic);
  feed_binary(file);
}

void feed_archs(std::string_view input) {
  const std::vector<Arch> archs = toolkit_facts(CudaVersion("12.9")).archs;
  const Targets targets = resolve_archs({.words = std::string(input)}, archs).targets;
  if (!targets.empty() && targets.size() < 100) {
    require(resolve_archs({.words = join(gencode_flags(targets), " ")}, archs).targets == targets,
            "the generated -gencode flags resolve to the same targets");
  }
}

void feed_matrix(std::string_view input) {
  const std::string text = decode_text(input);
  const Matrix matrix = load_matrix(text);
  render_findings(matrix.findings, "input", text);
  require(matrix.well_formed || count_errors(matrix.findings) > 0, "a file that cannot run has an error");
  require(!matrix.well_formed || !plan_run(matrix, {}).empty(), "a run has a job");
}

/// Calls `Feed`, and treats an InputError as success.
template <void (*Feed)(std::string_view)>
void ignore_input_error(std::string_view input) {
  try {
    Feed(input);
  } catch (const InputError&) {
    return;
  }
}

void feed_elf(std::string_view input) {
  feed_as(elf_magic, input);
}

void feed_ar(std::string_view input) {
  feed_as(ar_magic, input);
}

void feed_fatbin(std::string_view input) {
  feed_as(input.starts_with("//") ? "" : fatbin_magic, input);
}

void feed_pe(std::string_view input) {
  feed_as(input.starts_with('M') ? "MZ" : "", input);
}

void feed_offload(std::string_view input) {
  for (const OffloadImage& image :
       read_offload_binaries(Bytes(input)).value_or(std::vector<OffloadImage>())) {
    feed_binary(image.content.peek(0, image.content.size()));
  }
}

void feed_embedded(std::string_view input) {
  feed_as("data", input);
}

void feed_conda_record(std::string_view input) {
  parse_conda_record(input);
}

/// Feeds the readers of a diagnosis. The lines of the input also serve as the entries of an image's layer.
void feed_installation(std::string_view input) {
  const std::string text(input);
  parse_wheel_record(input.substr(0, input.find('\n')), input);
  parse_editable_source(input);
  Installation image{.variables = {{"LD_LIBRARY_PATH", text}, {"NVIDIA_REQUIRE_CUDA", text}}};
  Layer layer;
  for (const std::string& line : split(input, "\n")) {
    const InstalledFile link{.link_target = line.substr(line.find(' ') + 1)};
    layer.push_back(
        {.path = "/" + line.substr(0, line.find(' ')), .file = std::make_shared<const InstalledFile>(link)});
    std::ignore = guess_alternative(line);
    std::ignore = check_loading(line, {.soname = line, .glibc = Version::parse("2.30")});
    std::ignore = cuda_runtime_version(line);
  }
  apply_layer(image.files, layer);
  check_image_settings(image, DriverVersion("535"));
  ignore_input_error<feed_conda_record>(input);
  read_image_manifest({{input.starts_with('[') ? "manifest.json" : "index.json", text}, {"blobs/a/b", text}},
                      "amd64");
}

/// Prunes the input for a promise that depends on its size. A damaged file may be rejected, and its copy may
/// fail verification.
void feed_prune(std::string_view input) {
  const PromisePolicy policy({.promise = {.gpus = {{input.size() % 3 == 0 ? 9 : 8, 0}},
                                          .future = input.size() % 5 == 0,
                                          .driver = DriverVersion("580")},
                              .recompress = input.size() % 7 == 0});
  const Bytes file(input);
  Binary before(file, DataSearch::never);
  Rewrite rewrite =
      plan_rewrite(file, before, policy.select("input", before), [](std::string image) { return image; });
  std::string output;
  write_edited(file, std::move(rewrite.edits), [&](std::string_view chunk) {
    output += chunk;
    require(output.size() <= input.size(), "a pruned file is no larger than the original");
  });
  Binary after = verify_rewrite(file, before, rewrite.selection, Bytes(output));
  for (const Device& device : policy.promise_for(before).devices()) {
    for (std::size_t index = 0; index < before.fatbins().size(); ++index) {
      require(choose_target(before.fatbins()[index].code(), device) ==
                  choose_target(after.fatbins().at(index).code(), device),
              "a promised GPU loads the same code from each fatbin as before");
    }
  }
}

constexpr std::array targets{
    FuzzTarget{"pe", ignore_input_error<feed_pe>},
    FuzzTarget{"offload", ignore_input_error<feed_offload>},
    FuzzTarget{"embedded", ignore_input_error<feed_embedded>},
    FuzzTarget{"installation", ignore_input_error<feed_installation>},
    FuzzTarget{"elf", ignore_input_error<feed_elf>},
    FuzzTarget{"ar", ignore_input_error<feed_ar>},
    FuzzTarget{"fatbin", ignore_input_error<feed_fatbin>},
    FuzzTarget{"prune", ignore_input_error<feed_prune>},
    FuzzTarget{"archs", ignore_input_error<feed_archs>},
    FuzzTarget{"matrix", ignore_input_error<feed_matrix>},
};

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  return targets;
}

}  // namespace gpumatrix::test
