#include "core/cuda/gpu_selector.hpp"

#include "core/cuda/gpu_facts.hpp"
#include "core/text/format.hpp"
#include "core/text/input_error.hpp"
#include "core/text/suggest.hpp"
#include "core/text/units.hpp"

namespace gpumatrix {
namespace {

/// A GPU meets a memory requirement if it reports at least this percentage of it. GPUs report a little less
/// than their advertised size: a 16 GB T4 reports 15.6 GB.
constexpr std::int64_t memory_allowance_percent = 95;

/// Appends the group for a GPU generation, such as "ampere". A generation that spans several major versions
/// gets one group for each, with names such as "blackwell-10".
void add_generation(std::vector<GpuGroup>& groups, const std::string& generation) {
  const auto capabilities = capabilities_of(generation);
  const bool one_major = capabilities.front().major == capabilities.back().major;
  for (const Capability capability : capabilities) {
    const std::string name = one_major ? generation : formatted("{}-{}", generation, capability.major);
    if (groups.empty() || groups.back().name != name) {
      groups.push_back({.name = name});
    }
    groups.back().capabilities.push_back(capability);
  }
}

/// Returns the groups of the GPU generation `first`, and of all later generations if `and_newer` is set.
std::vector<GpuGroup> groups_from(const std::string& first, bool and_newer) {
  std::vector<GpuGroup> groups;
  for (auto at = std::ranges::find(generations(), first); at != generations().end(); ++at) {
    add_generation(groups, *at);
    if (!and_newer) {
      break;
    }
  }
  return groups;
}

/// Returns a group for the capability `first`. With `and_newer`, adds one for each higher known capability,
/// except for Tegra and other Arm-only chips.
std::vector<GpuGroup> groups_from(Capability first, bool and_newer) {
  std::vector<GpuGroup> groups{{.name = first.sm_name(), .capabilities = {first}}};
  for (const GpuFacts& gpu : known_gpus()) {
    if (and_newer && gpu.capability > first && !gpu.is_tegra() && !gpu.arm_only) {
      groups.push_back({.name = gpu.capability.sm_name(), .capabilities = {gpu.capability}});
    }
  }
  return groups;
}

bool is_gpu_name(const std::string& word) {
  try {
    return !parse_gpu_name(word).empty();
  } catch (const InputError&) {
    return false;
  }
}

Strings known_names() {
  Strings known = generations();
  std::ranges::copy(product_names(), std::back_inserter(known));
  return known;
}

/// Throws InputError if a word after a product name looks like another GPU. Extra words are allowed, as in
/// "H100 80GB HBM3", but they are ignored, so a second GPU among them would be silently dropped.
void reject_trailing_gpu_names(const std::string& name) {
  // Shorter words, such as "Ti" or "D", are not checked for typos, because each resembles some product name.
  constexpr std::size_t shortest_typo = 4;
  const Strings words = split(lower(name), " +");
  const std::size_t product_words = product_word_count(words);
  std::string before = join(std::span(words).first(product_words), " ") + " ";
  for (const std::string& word : std::span(words).subspan(product_words)) {
    const auto product = product_capability(before);
    if (product && word != find_gpu(*product)->generation &&
        (is_gpu_name(word) || Arch::parse(word) || parse_natural(word) ||
         (word.size() >= shortest_typo && suggest(word, known_names()).ends_with('?')))) {
      throw InputError(formatted("'{}' in '{}' looks like the name of a second GPU", word, trim(name)),
                       "check its spelling, and put a comma between two GPUs");
    }
    before += word + " ";
  }
}

}  // namespace

std::vector<GpuGroup> parse_gpu_name(std::string_view text) {
  const std::string lower_case = lower(trim(text));
  std::string_view name = lower_case;
  const bool and_newer = consume_suffix(name, "+");
  if (contains(generations(), name)) {
    return groups_from(std::string(name), and_newer);
  }
  for (GpuGroup& group : groups_from(generations().front(), true)) {
    if (group.name == lower_case) {
      return {std::move(group)};
    }
  }
  std::string_view number = name;
  if (!consume_prefix(number, "sm_")) {
    consume_prefix(number, "sm");
  }
  if (const auto capability = Capability::parse(number)) {
    return groups_from(*capability, and_newer);
  }
  if (const auto arch = Arch::parse(number)) {
    throw InputError(formatted("'{}' is a compile target, not a GPU", text),
                     "write " + arch->capability.sm_name());
  }
  const std::string product = join(split(name, " ()"), "-");
  if (const auto capability = product_capability(name); capability && is_plain_name(product)) {
    if (and_newer) {
      return groups_from(*capability, true);
    }
    return {{.name = product, .capabilities = {*capability}, .product = std::string(trim(text))}};
  }
  const std::string hint = suggest(name, known_names());
  if (hint.ends_with('?')) {
    throw InputError(formatted("unknown GPU '{}'", text), hint);
  }
  throw InputError(formatted("unknown GPU '{}'", text),
                   formatted("use a generation ({}), a capability such as sm_86, or a product such as A100",
                             join(generations(), ", ")));
}

Strings split_gpu_names(std::string_view list) {
  Strings names;
  for (const std::string& item : split(list, ",;")) {
    const Strings words = split(item, " ");
    const bool is_list =
        words.size() > 1 && product_word_count(words) < 2 && std::ranges::count_if(words, is_gpu_name) > 1;
    std::ranges::copy(is_list ? words : Strings{item}, std::back_inserter(names));
  }
  return names;
}

std::vector<GpuGroup> parse_promised_gpus(std::string_view list) {
  std::vector<GpuGroup> groups;
  for (const std::string& name : split_gpu_names(list)) {
    std::ranges::move(parse_gpu_name(name), std::back_inserter(groups));
    // Pool names do not need this check. A pool such as "H100 80GB A100" matches no GPU, which the user
    // notices. Here, the A100 would be dropped silently, and the build would never be checked against it.
    reject_trailing_gpu_names(name);
  }
  return groups;
}

bool GpuSelector::matches(const Gpu& gpu) const {
  // On a Jetson or a DGX Spark, the driver reports the chip's name instead of the product's, so such a GPU is
  // matched by its compute capability alone.
  const GpuFacts* facts = find_gpu(gpu.capability);
  const bool reports_chip_name = facts != nullptr && facts->arm_only;
  // A process can use only one MIG instance, so MIG instances cannot serve a multi-GPU pool.
  const bool is_unusable_mig = count > 1 && gpu.uuid.starts_with("MIG-");
  return (is_any() || contains(group.capabilities, gpu.capability)) && !is_unusable_mig &&
         (group.product.empty() || reports_chip_name || model_is_product(gpu.model, group.product)) &&
         gpu.memory_bytes >= memory_bytes / 100 * memory_allowance_percent &&
         (!driver || (gpu.driver.precision() > 0 && driver->matches(gpu.driver)));
}

bool GpuSelector::may_overlap(const GpuSelector& other) const {
  const bool is_same_product =
      group.product.empty() || other.group.product.empty() || group.name == other.group.name;
  const bool has_capability =
      is_any() || other.is_any() ||
      std::ranges::find_first_of(group.capabilities, other.group.capabilities) != group.capabilities.end();
  return is_same_product && has_capability;
}

std::string GpuSelector::describe() const {
  const std::string& name = group.product.empty() ? group.name : group.product;
  std::string text = count == 1 ? "a GPU" : formatted("{} GPUs", count);
  if (!is_any()) {
    text += " of type " + name;
  }
  if (!is_any() && !name.starts_with("sm_")) {
    text += formatted(" ({})", join(group.capabilities, ", ", &Capability::sm_name));
  }
  if (memory_bytes > 0) {
    text += " with " + format_size(memory_bytes);
  }
  if (driver) {
    text += " on driver " + driver->text();
  }
  return text;
}

}  // namespace gpumatrix
