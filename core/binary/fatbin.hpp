#pragma once

#include <vector>

#include "core/binary/bytes.hpp"
#include "core/cuda/compatibility.hpp"

// NVIDIA does not document this format. docs/audit.md has the layout, as measured on CUDA 10.2 to 13.2.

namespace gpumatrix {

inline constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";

/// An image as it lies in a file.
struct StoredImage {
  /// Empty for what no driver runs, such as LTO-IR.
  std::optional<Image> code;
  /// "sm_90", "compute_90", "lto_90", or "kind16_90" for a kind that we do not know.
  std::string label;
  /// With its header.
  std::uint64_t stored_bytes = 0;
  Bytes payload;
  /// 0 unless the payload is compressed.
  std::uint64_t unpacked_bytes = 0;
  bool zstd = false;
  /// Those that we do not know.
  std::uint64_t other_flags = 0;

  [[nodiscard]] std::uint64_t content_bytes() const {
    return unpacked_bytes != 0 ? unpacked_bytes : payload.size();
  }
  /// The cubin or the PTX. Throws CorruptFile.
  [[nodiscard]] std::string unpack() const;
};

/// The images of one compilation unit. The driver picks one from each fatbin, whatever the others hold.
struct Fatbin {
  /// The member of a static library that holds it.
  std::string object;
  /// Device code that is still to be linked (`-rdc`).
  bool relocatable = false;
  std::vector<StoredImage> images;
  /// Of the toolkit that built it.
  std::optional<DriverVersion> toolkit_floor;

  /// Those of its images that a driver can run.
  [[nodiscard]] std::vector<Image> code() const;
  [[nodiscard]] Compatibility on(const Device& device) const;
  /// Tells it from other fatbins, and stays the same when a linker copies it.
  [[nodiscard]] std::size_t fingerprint() const;
};

/// Reads the headers of the containers that fill a section, back to back. Throws CorruptFile.
std::vector<Fatbin> read_fatbins(const Bytes& section);

/// Reads all of `data`, and takes whatever in it is a well-formed container.
std::vector<Fatbin> search_fatbins(const Bytes& data);

}  // namespace gpumatrix
