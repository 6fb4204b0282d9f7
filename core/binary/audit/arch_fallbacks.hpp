#pragma once

#include "core/binary/audit/file_audit.hpp"

namespace gpumatrix {

/// Works out what each audited GPU would run if one of the binary's archs were dropped, and stores that in
/// the archs of `audit`, which must be the audit of `binary` under `policy`.
void add_arch_fallbacks(FileAudit& audit, Binary& binary, const AuditPolicy& policy);

}  // namespace gpumatrix
