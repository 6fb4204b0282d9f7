#pragma once

#include <vector>

#include "cli/support/terminal.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix::cli {

struct TableCell {
  std::string text;
  Tone tone = Tone::plain;
};

using TableRow = std::vector<TableCell>;

TableRow plain_row(const Strings& texts);

/// Columns lined up under their headings, for stdout.
std::string render_table(const Strings& headings, std::vector<TableRow> rows);

}  // namespace gpumatrix::cli
