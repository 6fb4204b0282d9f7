#include "core/cuda/compatibility.hpp"

namespace gpumatrix {

bool arch_serves(CodeKind kind, Arch arch, Capability gpu) {
  if (arch.scope == Arch::Scope::specific) {
    return arch.capability == gpu;
  }
  const bool crosses_majors = kind == CodeKind::ptx && arch.scope == Arch::Scope::plain;
  return arch.capability <= gpu && (crosses_majors || arch.capability.major == gpu.major);
}

}  // namespace gpumatrix
