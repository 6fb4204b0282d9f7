#include "core/binary/device/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>

#include "core/text/format.hpp"

namespace gpumatrix {
namespace {

/// The header of a fatbin. It is followed by `entry_bytes` bytes of entries, one for each image.
struct ContainerHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t entry_bytes;
};

/// The header of one image. The `unknown_*` fields are named after their byte offsets.
struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t unknown_2;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes;
  std::uint32_t unknown_20;
  std::uint16_t minor;
  std::uint16_t major;
  std::uint32_t arch;
  std::uint64_t unknown_32;
  std::uint64_t flags;
  std::uint64_t unknown_48;
  std::uint64_t unpacked_bytes;
};
static_assert(sizeof(ContainerHeader) == 16 && sizeof(EntryHeader) == 64);

constexpr std::uint16_t container_version = 1;
/// The size of each entry is a multiple of this.
constexpr std::uint64_t entry_alignment = 8;
/// Higher levels are several times slower, and save only a few percent more on cubins.
constexpr int zstd_level = 12;

constexpr std::uint16_t kind_ptx = 1;
constexpr std::uint16_t kind_cubin = 2;
constexpr std::uint16_t kind_lto = 8;

constexpr std::uint64_t flag_lz4 = 0x2000;
constexpr std::uint64_t flag_zstd = 0x8000;
constexpr std::uint64_t flag_specific = 0x100000;
constexpr std::uint64_t flag_family = 0x200000;
/// Flags that do not affect where an image runs: word size, debug information and host system, and two flags
/// that appear with LTO-IR and with Blackwell.
constexpr std::uint64_t harmless_flags = 0xFF | 0x10000 | 0x1000000;

constexpr std::uint64_t padding_step_bytes = 4096;
constexpr std::uint64_t fingerprint_sample_bytes = 256;

/// Returns the label of an image that is neither a cubin nor PTX.
std::string non_code_label(std::uint16_t kind, Arch arch) {
  return (kind == kind_lto ? "lto_" : formatted("kind{}_", kind)) + arch.text();
}

StoredImage read_entry(const Bytes& entries, std::uint64_t offset) {
  const auto header = value_at<EntryHeader>(entries.read(offset, sizeof(EntryHeader), "an image's header"));
  const bool compressed = (header.flags & (flag_lz4 | flag_zstd)) != 0;
  const bool is_code = header.kind == kind_ptx || header.kind == kind_cubin;
  const bool has_invalid_code_fields =
      header.arch < 10 || header.padded_bytes == 0 || (compressed && header.unpacked_bytes == 0);
  if (header.header_bytes < sizeof(EntryHeader) || header.kind == 0 || header.arch > 999 ||
      (is_code && has_invalid_code_fields)) {
    throw CorruptFile("the file is corrupt: a fatbin image has an invalid header");
  }
  const Bytes padded = entries.part(offset + header.header_bytes, header.padded_bytes, "an image");
  Arch arch{.capability = Capability::from_number(static_cast<int>(header.arch))};
  if ((header.flags & (flag_specific | flag_family)) != 0) {
    arch.scope = (header.flags & flag_specific) != 0 ? Arch::Scope::specific : Arch::Scope::family;
  }
  StoredImage image{
      .stored_bytes = header.header_bytes + header.padded_bytes,
      .entry = entries.part(offset, header.header_bytes + header.padded_bytes, "an image"),
      .payload = compressed ? padded.part(0, header.compressed_bytes, "a compressed image") : padded,
      .unpacked_bytes = compressed ? header.unpacked_bytes : 0,
      .zstd = (header.flags & flag_zstd) != 0,
      .unknown_flags = header.flags & ~(flag_lz4 | flag_zstd | flag_specific | flag_family | harmless_flags)};
  if (header.kind == kind_ptx) {
    image.code = {.kind = CodeKind::ptx,
                  .arch = arch,
                  .ptx = PtxVersion(formatted("{}.{}", header.major, header.minor)),
                  .zstd = image.zstd};
  } else if (header.kind == kind_cubin) {
    image.code = {.kind = CodeKind::cubin, .arch = arch, .zstd = image.zstd};
  } else if (header.kind == kind_lto) {
    image.lto_arch = arch.capability;
  }
  image.label = image.code ? image.code->target().text() : non_code_label(header.kind, arch);
  return image;
}

/// Reads the fatbin that starts at `offset` in `section`, and advances `offset` past it.
Fatbin read_container(const Bytes& section, std::uint64_t& offset, const ContainerHeader& header) {
  if (header.header_bytes < sizeof(ContainerHeader)) {
    throw CorruptFile("the file is corrupt: a fatbin has an invalid header");
  }
  const Bytes entries = section.part(offset + header.header_bytes, header.entry_bytes, "a fatbin");
  Fatbin fatbin{.container = section.part(offset, header.header_bytes + header.entry_bytes, "a fatbin")};
  std::uint64_t entry_offset = 0;
  while (entry_offset < entries.size()) {
    fatbin.images.push_back(read_entry(entries, entry_offset));
    entry_offset += fatbin.images.back().stored_bytes;
  }
  offset += header.header_bytes + header.entry_bytes;
  return fatbin;
}

}  // namespace

std::string StoredImage::unpack() const {
  std::string packed = payload.peek(0, payload.size());
  if (unpacked_bytes == 0) {
    return packed;
  }
  std::string content(unpacked_bytes, '\0');
  std::size_t size = 0;
  if (zstd) {
    size = ZSTD_decompress(content.data(), content.size(), packed.data(), packed.size());
  } else {
    size = static_cast<std::size_t>(LZ4_decompress_safe(
        packed.data(), content.data(), static_cast<int>(packed.size()), static_cast<int>(content.size())));
  }
  // Both libraries return errors as negative numbers, which become larger than any buffer as a size_t.
  if (size > content.size()) {
    throw CorruptFile(formatted("the file is corrupt: an image for {} cannot be decompressed", label));
  }
  content.resize(size);
  return content;
}

std::string StoredImage::zstd_entry() const {
  const std::string content = unpack();
  std::string packed(ZSTD_compressBound(content.size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), zstd_level);
  if (ZSTD_isError(size) != 0) {
    throw std::runtime_error(
        formatted("cannot compress an image for {}: {}", label, ZSTD_getErrorName(size)));
  }
  packed.resize(size);
  packed.resize((size + entry_alignment - 1) / entry_alignment * entry_alignment);

  auto header = value_at<EntryHeader>(entry.peek(0, sizeof(EntryHeader)));
  header.flags = (header.flags & ~flag_lz4) | flag_zstd;
  header.padded_bytes = packed.size();
  header.compressed_bytes = static_cast<std::uint32_t>(size);
  header.unpacked_bytes = content.size();
  return bytes_of(header) + entry.peek(sizeof header, header.header_bytes - sizeof header) + packed;
}

std::size_t StoredImage::fingerprint() const {
  // Sample the start of the payload, where a cubin has its symbol names, and the middle, where it has code.
  return std::hash<std::string>()(formatted("{} {};", label, payload.size()) +
                                  payload.peek(0, 8 * fingerprint_sample_bytes) +
                                  payload.peek(payload.size() / 2, fingerprint_sample_bytes));
}

std::vector<Image> Fatbin::code() const {
  std::vector<Image> runnable;
  for (const StoredImage& image : images) {
    if (image.code) {
      runnable.push_back(*image.code);
    }
  }
  return runnable;
}

bool Fatbin::has_only_unknown_images() const {
  return !images.empty() &&
         std::ranges::none_of(images, [](const StoredImage& image) { return image.code || image.lto_arch; });
}

bool Fatbin::has_known_format() const {
  return container.size() >= sizeof(ContainerHeader) &&
         container.peek(0, sizeof(ContainerHeader)) ==
             fatbin_header(container.size() - sizeof(ContainerHeader)) &&
         std::ranges::all_of(images, [](const StoredImage& image) {
           return image.unknown_flags == 0 && image.stored_bytes % entry_alignment == 0;
         });
}

Compatibility Fatbin::compatibility_with(const Device& device) const {
  const std::vector<Image> runnable = code();
  Compatibility result = check_compatibility(runnable, toolkit_minimum_driver, device);
  if (images.empty()) {
    result.reason = "pruning removed all of its images";
  } else if (runnable.empty()) {
    result.reason = formatted("a fatbin has only {} code, which no driver can load", images.front().label);
  }
  return result;
}

std::size_t Fatbin::fingerprint() const {
  std::string traits;
  for (const StoredImage& image : images) {
    traits += formatted("{} {} {};", image.label, image.stored_bytes, image.payload.size());
  }
  if (!images.empty()) {
    traits += std::to_string(images.front().fingerprint());
  }
  return std::hash<std::string>()(traits);
}

std::string fatbin_header(std::uint64_t entry_bytes) {
  return bytes_of(ContainerHeader{.magic = value_at<std::uint32_t>(fatbin_magic),
                                  .version = container_version,
                                  .header_bytes = sizeof(ContainerHeader),
                                  .entry_bytes = entry_bytes});
}

std::vector<Fatbin> read_fatbins(const Bytes& section) {
  std::vector<Fatbin> fatbins;
  std::uint64_t offset = 0;
  while (offset < section.size()) {
    const std::string start = section.peek(offset, sizeof(ContainerHeader));
    if (start.starts_with(fatbin_magic) && start.size() == sizeof(ContainerHeader)) {
      fatbins.push_back(read_container(section, offset, value_at<ContainerHeader>(start)));
    } else if (start.starts_with('\0')) {
      const std::string padding = section.peek(offset, padding_step_bytes);
      offset += std::min(padding.find_first_not_of('\0'), padding.size());
    } else {
      throw CorruptFile("the file is truncated or corrupt: a fatbin header is missing");
    }
  }
  return fatbins;
}

std::optional<Fatbin> read_leading_fatbin(const Bytes& data, std::uint64_t& size) {
  const std::string start = data.peek(0, sizeof(ContainerHeader));
  const auto header = value_at<ContainerHeader>(start);
  if (!start.starts_with(fatbin_magic) || header.version != container_version ||
      header.header_bytes != sizeof(ContainerHeader) || header.entry_bytes == 0) {
    return std::nullopt;
  }
  size = 0;
  return read_container(data, size, header);
}

Fatbin fatbin_of_image(const Image& code, const Bytes& content) {
  return {
      .images = {
          {.code = code, .label = code.target().text(), .stored_bytes = content.size(), .payload = content}}};
}

}  // namespace gpumatrix
