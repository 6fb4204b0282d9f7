#include "core/binary/binary.hpp"

#include "core/binary/device/embedded.hpp"
#include "core/binary/device/image_headers.hpp"
#include "core/binary/device/toolkit_version.hpp"
#include "core/binary/object/ar.hpp"
#include "core/binary/object/elf_object.hpp"
#include "core/binary/object/offload.hpp"
#include "core/binary/object/pe.hpp"
#include "core/text/format.hpp"
#include "core/text/units.hpp"

namespace gpumatrix {
namespace {

/// Unsearched data up to this size is normal for any program. More than that causes a note that suggests
/// --deep.
constexpr std::uint64_t suspicious_data_bytes = 8'000'000;

constexpr const char* unread_bitcode =
    "it has device code as LLVM bitcode, which is compiled for a GPU only later";

bool is_bitcode(std::string_view start) {
  return start.starts_with("BC\xC0\xDE") || start.starts_with("\xDE\xC0\x17\x0B");
}

/// True if LLVM bitcode is for an NVIDIA GPU, or is host code that registers a fatbin. Bitcode stores its
/// target and its symbol names as plain text.
bool bitcode_has_device_code(const Bytes& bitcode) {
  return contains_text(bitcode, "nvptx64-nvidia") || contains_text(bitcode, "__cudaRegisterFatBinary");
}

/// Reads content that consists of device code alone: fatbins, a cubin or PTX. Returns nothing for other
/// content.
std::optional<std::vector<Fatbin>> read_device_code(const Bytes& content) {
  const std::string start = content.peek(0, Binary::bytes_to_recognize);
  if (start.starts_with(fatbin_magic)) {
    return read_fatbins(content);
  }
  if (start.starts_with(elf_magic) && value_at<Elf64_Ehdr>(start).e_machine == elf_machine_cuda) {
    return {{fatbin_of_image({.arch = read_cubin_facts(Elf(content)).arch}, content)}};
  }
  if (const std::optional<Image> ptx = start.starts_with(elf_magic) ? std::nullopt : read_ptx_header(start)) {
    return {{fatbin_of_image(*ptx, content)}};
  }
  return std::nullopt;
}

/// Adds the images of `part` to the last fatbin of `units`. An arch that is already there starts a new
/// fatbin, because it must belong to another compilation unit.
void add_to_last_unit(std::vector<Fatbin>& units, const Fatbin& part) {
  const auto is_in_last_unit = [&](const StoredImage& image) {
    return std::ranges::find(units.back().images, image.label, &StoredImage::label) !=
           units.back().images.end();
  };
  if (units.empty() || std::ranges::any_of(part.images, is_in_last_unit)) {
    units.emplace_back();
  }
  std::ranges::copy(part.images, std::back_inserter(units.back().images));
}

}  // namespace

bool Binary::recognizes(std::string_view start) {
  return start.starts_with(elf_magic) || start.starts_with(ar_magic) || start.starts_with(thin_ar_magic) ||
         start.starts_with(fatbin_magic) || is_pe_image(start) || is_bitcode(start) ||
         read_ptx_header(start).has_value();
}

Binary::Binary(const Bytes& bytes, DataSearch search) : size_(bytes.size()) {
  const std::string start = bytes.peek(0, bytes_to_recognize);
  if (start.starts_with(thin_ar_magic)) {
    throw InputError("the file is a thin archive, which contains only the names of its objects",
                     "audit the objects themselves");
  }
  if (start.starts_with(ar_magic)) {
    for (const ArMember& member : read_ar(bytes)) {
      add_file(member.name, member.bytes);
    }
  } else {
    add_file("", bytes);
  }
  // PTX is text with no size fields, so parse a PTX file now to detect that it is truncated.
  if (read_ptx_header(start) && !fatbins_.empty()) {
    symbols(0);
  }
  if (search == DataSearch::always || (search == DataSearch::if_no_other_code && !defines_any_code())) {
    search_data();
  }
  if (registers_fatbins_ && fatbins_.empty() && unread_code_.empty()) {
    unread_code_.emplace_back("it registers fatbins when it loads, but none could be found in it");
  }
  add_notes();
}

Binary Binary::unreadable(std::string reason) {
  Binary binary;
  binary.unread_code_.push_back(std::move(reason));
  return binary;
}

const Symbols& Binary::symbols(std::size_t fatbin) {
  if (!symbols_.contains(fatbin)) {
    try {
      symbols_.emplace(fatbin, read_symbols(fatbins_.at(fatbin)));
    } catch (const CorruptFile&) {
      // A program may keep embedded code in a form of its own, or follow PTX with unrelated text.
      if (!fatbins_.at(fatbin).is_embedded()) {
        throw;
      }
      symbols_.emplace(fatbin, Symbols{.unreadable = true});
    }
  }
  return symbols_.at(fatbin);
}

const Symbols& Binary::symbols_at_any_cost(std::size_t fatbin) {
  if (symbols(fatbin).unreadable && !fatbins_.at(fatbin).is_embedded()) {
    symbols_.at(fatbin) = read_symbols(fatbins_.at(fatbin), max_image_bytes);
  }
  return symbols_.at(fatbin);
}

/// Adds a whole file, or the member of a static library that is called `name`.
void Binary::add_file(const std::string& name, const Bytes& bytes) {
  const std::string start = bytes.peek(0, bytes_to_recognize);
  if (auto fatbins = read_device_code(bytes)) {
    add_independent_fatbins(name, *std::move(fatbins));
  } else if (start.starts_with(elf_magic)) {
    add_host_object(name, read_elf_object(Elf(bytes), bytes));
  } else if (is_pe_image(start)) {
    add_host_object(name, read_pe_image(bytes));
  } else if (looks_like_coff_object(start)) {
    add_host_object(name, read_coff_object(bytes));
  } else if (!is_bitcode(start)) {
    unsearched_.push_back({.object = name, .bytes = bytes});
  } else if (bitcode_has_device_code(bytes)) {
    add_unique(unread_code_, std::string(unread_bitcode));
  }
}

void Binary::add_host_object(const std::string& name, const HostObject& object) {
  add_unique(machines_, object.machine);
  is_linked_ = object.is_linked;
  is_windows_ = object.is_windows;
  is_signed_ = object.is_signed;
  registers_fatbins_ = registers_fatbins_ || object.registers_fatbins;
  linkage_ = object.linkage;
  std::ranges::copy(object.device_link.referenced, std::back_inserter(device_link_.referenced));
  std::ranges::copy(object.device_link.defined, std::back_inserter(device_link_.defined));
  if (!object.unread_code.empty()) {
    add_unique(unread_code_, object.unread_code);
  }

  std::vector<Fatbin> found;
  for (const auto& [role, bytes] : object.sections) {
    if (role == HostSection::Role::data) {
      unsearched_.push_back({.object = name, .bytes = bytes});
    } else if (role == HostSection::Role::offload_binaries) {
      std::ranges::move(read_offload_section(name, bytes), std::back_inserter(found));
    } else {
      for (Fatbin& fatbin : read_fatbins(bytes)) {
        fatbin.relocatable = role == HostSection::Role::relocatable_fatbins;
        fatbin.is_device_linked = object.device_linked_fatbins.contains(fatbin.container.position());
        found.push_back(std::move(fatbin));
      }
    }
  }
  // The fatbins in a host object share one CUDA runtime, and therefore one minimum driver.
  const auto minimum_driver = find_toolkit_minimum_driver(found);
  for (Fatbin& fatbin : found) {
    fatbin.object = name;
    fatbin.toolkit_minimum_driver = minimum_driver;
    fatbins_.push_back(std::move(fatbin));
  }
}

/// Returns the NVIDIA code in Clang's offload section. Clang stores each arch of a compilation unit
/// separately, and this groups them into one fatbin.
std::vector<Fatbin> Binary::read_offload_section(const std::string& name, const Bytes& section) {
  const auto images = read_offload_binaries(section);
  if (!images) {
    add_unique(unread_code_,
               std::string("its section .llvm.offloading is in a format that this gpumatrix does not know"));
    unsearched_.push_back({.object = name, .bytes = section});
    return {};
  }
  std::vector<Fatbin> units;
  for (const OffloadImage& image : *images) {
    if (!image.triple.starts_with("nvptx")) {
      continue;
    }
    const auto parts = read_device_code(image.content);
    if (!parts) {
      add_unique(unread_code_, std::string(unread_bitcode));
      continue;
    }
    for (const Fatbin& part : *parts) {
      add_to_last_unit(units, part);
    }
  }
  return units;
}

/// Adds fatbins that are not tied to a CUDA runtime, so that each has a minimum driver of its own.
void Binary::add_independent_fatbins(const std::string& name, std::vector<Fatbin> fatbins) {
  for (Fatbin& fatbin : fatbins) {
    fatbin.object = name;
    try {
      fatbin.toolkit_minimum_driver = find_toolkit_minimum_driver({&fatbin, 1});
    } catch (const CorruptFile&) {
      if (!fatbin.is_embedded()) {
        throw;
      }
    }
    fatbins_.push_back(std::move(fatbin));
  }
}

bool Binary::defines_any_code() {
  for (std::size_t index = 0; index < fatbins_.size(); ++index) {
    if (symbols(index).defines_code()) {
      return true;
    }
  }
  return false;
}

Binary Binary::without(const Target& target) {
  const auto is_dropped = [&](const StoredImage& image) {
    return image.code && image.code->target() == target;
  };
  // The symbols of a fatbin cannot be read once it is empty.
  for (std::size_t index = 0; index < fatbins_.size(); ++index) {
    if (std::ranges::all_of(fatbins_[index].images, is_dropped)) {
      symbols(index);
    }
  }
  Binary copy = *this;
  for (Fatbin& fatbin : copy.fatbins_) {
    if (!fatbin.is_embedded() || !std::ranges::all_of(fatbin.images, is_dropped)) {
      std::erase_if(fatbin.images, is_dropped);
    } else {
      // Embedded code always has an image. One that is neither a cubin nor PTX makes the audit skip it.
      fatbin.images = {StoredImage()};
    }
  }
  return copy;
}

void Binary::search_data() {
  for (const UnsearchedData& data : std::exchange(unsearched_, {})) {
    add_independent_fatbins(data.object, find_embedded_code(data.bytes));
  }
}

void Binary::add_notes() {
  std::uint64_t code_bytes = 0;
  std::uint64_t unknown_flags = 0;
  for (const Fatbin& fatbin : fatbins_) {
    for (const StoredImage& image : fatbin.images) {
      code_bytes += image.stored_bytes;
      unknown_flags |= image.unknown_flags;
    }
    if (fatbin.has_only_unknown_images() && !fatbin.is_embedded()) {
      add_unique(unread_code_,
                 std::string("it has a fatbin with only a kind of code that this gpumatrix does not know"));
    }
  }
  std::uint64_t unsearched_bytes = 0;
  for (const UnsearchedData& data : unsearched_) {
    unsearched_bytes += data.bytes.size();
  }
  if (unsearched_bytes > std::max({suspicious_data_bytes, code_bytes / 2, size_ / 4})) {
    notes_.push_back(
        formatted("{} of data was not searched for embedded device code; use --deep to search it",
                  format_size(static_cast<std::int64_t>(unsearched_bytes))));
  }
  if (unknown_flags != 0) {
    notes_.push_back(
        formatted("some images have flags that this gpumatrix does not know ({:#x})", unknown_flags));
  }
}

}  // namespace gpumatrix
