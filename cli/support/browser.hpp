#pragma once

#include "core/files/file.hpp"

namespace gpumatrix::cli {

/// Opens an address in the user's browser, if there is a desktop or BROWSER is set. Other users can see a
/// command line, so the address goes into a page in the private `folder`, which leads on to it.
void open_in_browser(const std::string& url, const fs::path& folder);

}  // namespace gpumatrix::cli
