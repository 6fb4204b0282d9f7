#pragma once

#include <set>
#include <vector>

#include "core/binary/object/bytes.hpp"
#include "core/cuda/version.hpp"
#include "core/text/strings.hpp"

namespace gpumatrix {

/// A part of a host object that holds, or could hold, device code.
struct HostSection {
  /// What the section is for, which decides how it is read.
  enum class Role : std::uint8_t {
    /// nvcc's fatbins, back to back.
    fatbins,
    /// nvcc's fatbins of `-rdc` code that has not been through the device linker.
    relocatable_fatbins,
    /// Clang's offload binaries, back to back; see offload.hpp.
    offload_binaries,
    /// Ordinary data, in which a program may have embedded device code.
    data,
  };

  Role role = Role::data;
  Bytes bytes;
};

/// What the dynamic loader needs in order to load a file.
struct Linkage {
  /// The name under which other files link to this shared library. Empty if it has none.
  std::string soname;
  /// The shared libraries or DLLs that must be present for the file to load.
  Strings libraries;
  /// The newest glibc version whose symbols the file uses.
  std::optional<Version> glibc;
};

/// The symbols that connect the objects of an `-rdc` build. Each compilation unit refers to a registration
/// function of its own, and the object that the device linker writes defines one for each unit that it
/// linked.
struct DeviceLinkSymbols {
  Strings referenced;
  Strings defined;
};

/// What the audit needs from an executable, a shared library or an object file, whatever its format.
struct HostObject {
  /// The CPU architecture as an ELF machine number, such as EM_X86_64, or 0 if it is not known.
  std::uint16_t machine = 0;
  /// True for an executable or a shared library, and false for an object file.
  bool is_linked = false;
  bool is_windows = false;
  /// True for a PE image with an Authenticode signature.
  bool is_signed = false;
  std::vector<HostSection> sections;
  /// The positions in the file of the fatbins that the device linker wrote.
  std::set<std::uint64_t> device_linked_fatbins;
  /// True if the file has the table through which nvcc's host code registers fatbins, and so must have
  /// fatbins.
  bool registers_fatbins = false;
  /// Describes device code that is in the file in a form that cannot be read. Empty if there is none.
  std::string unread_code;
  Linkage linkage;
  DeviceLinkSymbols device_link;
};

}  // namespace gpumatrix
