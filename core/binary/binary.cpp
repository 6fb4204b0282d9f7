#include "core/binary/binary.hpp"

#include "core/binary/ar.hpp"
#include "core/binary/device_code.hpp"
#include "core/cuda/toolkit_facts.hpp"
#include "core/text/format.hpp"
#include "core/text/units.hpp"

namespace gpumatrix {
namespace {

/// Below this, data sections are what any program has.
constexpr std::uint64_t suspicious_data_bytes = 8'000'000;
constexpr std::uint64_t max_probed_cubin_bytes = 24'000'000;

bool is_data(const Elf::Section& section) {
  const Elf64_Shdr& header = section.header;
  return header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_ALLOC) != 0 &&
         (header.sh_flags & SHF_EXECINSTR) == 0 && !section.name.starts_with(".eh_frame") &&
         !section.name.starts_with(".gcc_except");
}

std::optional<DriverVersion> floor_of_cubin(const StoredImage& image) {
  const std::string unpacked = image.unpacked_bytes == 0 ? std::string() : image.unpack();
  const Bytes cubin = image.unpacked_bytes == 0 ? image.payload : Bytes(unpacked);
  if (cubin.peek(0, elf_magic.size()) != elf_magic) {
    throw CorruptFile("it is corrupt: a cubin in it is not one");
  }
  const auto toolkit = read_cubin_facts(Elf(cubin)).toolkit;
  return toolkit ? oldest_driver_for(*toolkit) : std::nullopt;
}

/// The CUDA runtime in an object is as new as the newest toolkit that built a part of it. PTX tells that in
/// its header. Cubins do not, so the smallest of each arch is opened.
std::optional<DriverVersion> toolkit_floor_of(const std::vector<Fatbin>& fatbins) {
  std::optional<DriverVersion> floor;
  std::optional<PtxVersion> newest_ptx;
  std::map<Capability, const StoredImage*> smallest;
  for (const Fatbin& fatbin : fatbins) {
    for (const StoredImage& image : fatbin.images) {
      if (image.code && image.code->kind == CodeKind::ptx) {
        newest_ptx = newest_ptx && newest_ptx->at_least(image.code->ptx) ? *newest_ptx : image.code->ptx;
      } else if (image.code && image.other_flags == 0 && image.content_bytes() < max_probed_cubin_bytes) {
        const StoredImage*& known = smallest[image.code->arch.capability];
        known = known == nullptr || image.content_bytes() < known->content_bytes() ? &image : known;
      }
    }
  }
  for (const auto& [capability, image] : smallest) {
    floor = later_driver(floor, floor_of_cubin(*image));
  }
  return later_driver(floor, newest_ptx ? ptx_support(*newest_ptx).toolkit_floor : std::nullopt);
}

}  // namespace

bool Binary::recognises(std::string_view start) {
  return start.starts_with(elf_magic) || start.starts_with(ar_magic) || start.starts_with(thin_ar_magic) ||
         start.starts_with(fatbin_magic) || read_ptx_header(start).has_value();
}

Binary::Binary(const Bytes& bytes, bool deep) : deep_(deep) {
  const std::string start = bytes.peek(0, bytes_to_recognise);
  if (start.starts_with(thin_ar_magic)) {
    throw InputError("it is a thin archive, which holds only the names of its objects",
                     "audit the objects themselves");
  }
  if (start.starts_with(ar_magic)) {
    for (const ArMember& member : read_ar(bytes)) {
      add_object(member.name, member.bytes);
    }
  } else if (const auto ptx = read_ptx_header(start)) {
    add_lone_image(*ptx, bytes, "");
    // Text has no sizes to check, so only reading it shows that it is whole.
    symbols(0);
  } else {
    add_object("", bytes);
  }
  add_notes(bytes.size());
}

const Symbols& Binary::symbols(std::size_t fatbin) {
  if (!symbols_.contains(fatbin)) {
    symbols_.emplace(fatbin, read_symbols(fatbins_.at(fatbin)));
  }
  return symbols_.at(fatbin);
}

void Binary::add_object(const std::string& name, const Bytes& bytes) {
  std::vector<Fatbin> found;
  if (const std::string start = bytes.peek(0, elf_magic.size()); start == fatbin_magic) {
    found = read_fatbins(bytes);
  } else if (start == elf_magic) {
    const Elf elf(bytes);
    if (elf.header().e_machine == elf_machine_cuda) {
      add_lone_image({.arch = read_cubin_facts(elf).arch}, bytes, name);
      return;
    }
    found = read_host_object(elf, bytes);
  }
  // A bare fatbin brings no runtime along, so there each image answers for itself.
  const bool has_runtime = !machines_.empty();
  const auto floor = has_runtime ? toolkit_floor_of(found) : std::nullopt;
  for (Fatbin& fatbin : found) {
    fatbin.object = name;
    fatbin.toolkit_floor = has_runtime ? floor : toolkit_floor_of({fatbin});
    fatbins_.push_back(std::move(fatbin));
  }
}

std::vector<Fatbin> Binary::read_host_object(const Elf& elf, const Bytes& bytes) {
  add_unique(machines_, elf.header().e_machine);
  linked_ = elf.header().e_type != ET_REL;
  std::vector<Fatbin> found;
  const auto search = [&](const Bytes& data) {
    unsearched_bytes_ += deep_ ? 0 : data.size();
    std::ranges::move(deep_ ? search_fatbins(data) : std::vector<Fatbin>(), std::back_inserter(found));
  };
  for (const Elf::Section& section : elf.sections()) {
    if (section.name == ".nv_fatbin" || section.name == "__nv_relfatbin") {
      for (Fatbin& fatbin : read_fatbins(section.bytes)) {
        fatbin.relocatable = section.name == "__nv_relfatbin";
        found.push_back(std::move(fatbin));
      }
    } else if (is_data(section)) {
      search(section.bytes);
    }
  }
  if (elf.sections().empty()) {
    search(bytes);
    if (!deep_) {
      add_unique(notes_, std::string("it has no table of sections; --deep searches all of it"));
    }
  }
  return found;
}

void Binary::add_lone_image(const Image& code, const Bytes& bytes, const std::string& object) {
  fatbins_.push_back(
      {.object = object,
       .images = {
           {.code = code, .label = code.target().text(), .stored_bytes = bytes.size(), .payload = bytes}}});
  fatbins_.back().toolkit_floor = toolkit_floor_of({fatbins_.back()});
}

void Binary::add_notes(std::uint64_t file_bytes) {
  std::uint64_t code_bytes = 0;
  std::uint64_t other_flags = 0;
  for (const Fatbin& fatbin : fatbins_) {
    for (const StoredImage& image : fatbin.images) {
      code_bytes += image.stored_bytes;
      other_flags |= image.other_flags;
    }
  }
  if (unsearched_bytes_ > std::max({suspicious_data_bytes, code_bytes / 2, file_bytes / 4})) {
    notes_.push_back(
        formatted("{} of it are data, which may hold device code that was not judged; --deep searches it",
                  format_size(static_cast<std::int64_t>(unsearched_bytes_))));
  }
  if (other_flags != 0) {
    notes_.push_back(
        formatted("some images have flags that this gpumatrix does not know ({:#x})", other_flags));
  }
}

}  // namespace gpumatrix
