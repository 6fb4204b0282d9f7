#include "core/prune/ptx_only_policy.hpp"

namespace gpumatrix {

ImageSelection PtxOnlyPolicy::select(const std::string& name, Binary& binary) const {
  std::vector<FatbinRange> ranges;
  std::ranges::copy_if(toolkit_fatbins_, std::back_inserter(ranges),
                       [&](const FatbinRange& range) { return range.path == name; });
  ImageSelection selection;
  for (const Fatbin& fatbin : binary.fatbins()) {
    const std::int64_t number = std::ssize(selection);
    const bool is_from_toolkit = std::ranges::any_of(ranges, [&](const FatbinRange& range) {
      return number >= range.first && number - range.first < range.count;
    });
    const bool is_stripped = !is_from_toolkit && binary.symbols(selection.size()).defines_code();
    FatbinChoice& choice = selection.emplace_back();
    for (const StoredImage& image : fatbin.images) {
      choice.keeps.push_back(!is_stripped || !image.code || image.code->kind == CodeKind::ptx);
    }
  }
  return selection;
}

}  // namespace gpumatrix
