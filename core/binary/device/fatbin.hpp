#pragma once

#include <vector>

#include "core/binary/object/bytes.hpp"
#include "core/cuda/compatibility.hpp"

// NVIDIA does not document the fatbin format. docs/audit.md describes it, as observed in CUDA 10.2 to 13.2.

namespace gpumatrix {

inline constexpr std::string_view fatbin_magic = "\x50\xED\x55\xBA";
/// The largest image that is ever loaded into memory.
inline constexpr std::uint64_t max_image_bytes = 512'000'000;

/// One image of a fatbin (a cubin, a piece of PTX or other device code), as it is stored in a file.
struct StoredImage {
  /// The kind and arch of a cubin or PTX. Empty for other kinds, such as LTO-IR, which no driver can load.
  std::optional<Image> code;
  /// The arch of LTO-IR, which a device linker can compile for that arch or a later one. Empty for other
  /// kinds.
  std::optional<Capability> lto_arch;
  /// The image's name in reports: "sm_90", "compute_90", "lto_90", or "kind16_90" for an unknown kind.
  std::string label;
  /// The image's size in the file, including its header.
  std::uint64_t stored_bytes = 0;
  /// The image's header and padded payload. Empty for a bare cubin or piece of PTX.
  Bytes entry;
  Bytes payload;
  /// The size after decompression, or 0 if the payload is not compressed.
  std::uint64_t unpacked_bytes = 0;
  bool zstd = false;
  /// The bits of the header's flags that this program does not know. If any is set, the payload's format is
  /// uncertain, so the audit does not unpack it.
  std::uint64_t unknown_flags = 0;

  /// Returns the size of the uncompressed payload.
  [[nodiscard]] std::uint64_t content_bytes() const {
    return unpacked_bytes != 0 ? unpacked_bytes : payload.size();
  }
  /// True if the payload is in a known format, and is small enough to be loaded into memory.
  [[nodiscard]] bool can_unpack() const {
    return unknown_flags == 0 && std::max(unpacked_bytes, payload.size()) <= max_image_bytes;
  }
  /// Returns the cubin or the PTX text, decompressed if necessary. Throws CorruptFile.
  [[nodiscard]] std::string unpack() const;
  /// Returns a replacement for `entry` that stores the same content with zstd. Throws CorruptFile.
  [[nodiscard]] std::string zstd_entry() const;
  /// Returns a hash that distinguishes this image from others, and does not change when it is copied.
  [[nodiscard]] std::size_t fingerprint() const;
};

/// The cubins and PTX of one compilation unit. For each fatbin independently, the driver picks one to load.
struct Fatbin {
  /// Where in a file the code was found.
  enum class Storage : std::uint8_t {
    /// In a section that a compiler made for it, or as a file of its own. The program is expected to load all
    /// of it.
    section,
    /// A whole fatbin inside ordinary data.
    embedded_fatbin,
    /// A bare cubin or piece of PTX inside ordinary data.
    embedded_image,
  };

  Storage storage = Storage::section;
  /// The name of the static library member that contains the fatbin. Empty for other files.
  std::string object;
  /// True for device code that has not been linked yet (`-rdc`).
  bool relocatable = false;
  /// True if the device linker wrote this fatbin. It is known only for linked ELF files.
  bool is_device_linked = false;
  /// The fatbin's header and all of its entries. Empty if the images are not stored in nvcc's format.
  Bytes container;
  std::vector<StoredImage> images;
  /// The oldest driver that supports the toolkit that built the fatbin, if known.
  std::optional<DriverVersion> toolkit_minimum_driver;

  /// Returns the fatbin's cubins and PTX. Other images, such as LTO-IR, are left out because no driver can
  /// load them.
  [[nodiscard]] std::vector<Image> code() const;
  [[nodiscard]] bool is_embedded() const { return storage != Storage::section; }
  /// True if the fatbin has images, but all of them are of kinds that this program does not know.
  [[nodiscard]] bool has_only_unknown_images() const;
  /// True if the header of `container` and the flags of all images are ones that this program knows.
  [[nodiscard]] bool has_known_format() const;
  /// Works out whether the fatbin runs on a device.
  [[nodiscard]] Compatibility compatibility_with(const Device& device) const;
  /// Returns a hash that distinguishes this fatbin from others, and does not change when a linker copies it.
  [[nodiscard]] std::size_t fingerprint() const;
};

/// Returns the header of a fatbin whose entries have this total size.
std::string fatbin_header(std::uint64_t entry_bytes);

/// Reads the headers of the fatbins that fill a section back to back. Throws CorruptFile.
std::vector<Fatbin> read_fatbins(const Bytes& section);

/// Reads the fatbin at the start of `data`, and stores its size in `size`. Returns nothing if `data` does not
/// start with the header of a non-empty fatbin. Throws CorruptFile if the rest of the fatbin is invalid.
std::optional<Fatbin> read_leading_fatbin(const Bytes& data, std::uint64_t& size);

/// Returns a fatbin whose only image is this bare cubin or PTX.
Fatbin fatbin_of_image(const Image& code, const Bytes& content);

}  // namespace gpumatrix
