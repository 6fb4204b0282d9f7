#include "core/protocol/check_report.hpp"

#include "core/cuda/toolkit_facts.hpp"
#include "core/matrix/coverage.hpp"

namespace gpumatrix {
namespace {

/// Each GPU that some entry promises; the future too, since losing it is what no test shows.
Promise widest_promise(const std::vector<Entry>& entries) {
  Promise widest{.future = true};
  for (const Entry& entry : entries) {
    for (const Capability gpu : promise_of(entry).gpus) {
      add_unique(widest.gpus, gpu);
    }
  }
  std::ranges::sort(widest.gpus);
  return widest;
}

void add_coverage(EntryView& view, const Entry& entry, Promise widest) {
  const Promise promise = promise_of(entry);
  const std::vector<Device> promised = promise.devices();
  const PlannedCode code(entry, entry.archs.targets);
  widest.driver = promise.driver;
  for (const Device& device : widest.devices()) {
    const Compatibility result = code.on(device);
    view.coverage.push_back({{.gpu = device.name(),
                              .outcome = result.outcome,
                              .reason = result.reason,
                              .minimum_driver = result.minimum_driver},
                             contains(promised, device)});
  }
  view.minimum_driver = code.minimum_driver(promise);
}

EntryView view_of(const Entry& entry, const Promise& widest) {
  EntryView view{.id = entry.id,
                 .cuda = entry.axes.cuda,
                 .platform = entry.axes.platform,
                 .compiler = entry.axes.compiler,
                 .archs = entry.archs.mode,
                 .ptx_version = toolkit_facts(entry.axes.cuda).ptx,
                 .tiers = entry.tiers};
  for (const Target& target : entry.archs.targets) {
    add_unique(target.kind == CodeKind::cubin ? view.cubins : view.ptx, target.text());
  }
  for (const Test& test : entry.tests) {
    for (const Pool& pool : test.pools) {
      add_unique(view.pools, pool.name);
    }
  }
  if (entry.archs.mode == ArchList::Mode::listed) {
    add_coverage(view, entry, widest);
  }
  return view;
}

}  // namespace

CheckReport check_report(const Matrix& matrix) {
  CheckReport report{.findings = matrix.findings};
  if (matrix.well_formed) {
    const Promise widest = widest_promise(matrix.entries);
    for (const Entry& entry : matrix.entries) {
      report.entries.push_back(view_of(entry, widest));
    }
  }
  return report;
}

}  // namespace gpumatrix
