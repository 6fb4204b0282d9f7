#include "core/prune/verify/verify.hpp"

#include "core/binary/object/ar.hpp"
#include "core/prune/rewrite/archive_index.hpp"
#include "core/prune/verify/verify_elf.hpp"

namespace gpumatrix {
namespace {

bool is_same_image(const StoredImage& old, const StoredImage& now, bool may_be_recompressed) {
  if (may_be_recompressed && !old.zstd && now.zstd && old.code && now.code) {
    return old.label == now.label && old.code->ptx == now.code->ptx && now.can_unpack() &&
           old.unpack() == now.unpack();
  }
  if (old.entry.size() == 0) {
    return old.label == now.label && have_same_content(old.payload, now.payload);
  }
  return have_same_content(old.entry, now.entry);
}

void verify_images(const Binary& original, const ImageSelection& selection, const Binary& pruned) {
  auto now = pruned.fatbins().begin();
  for (std::size_t index = 0; index < original.fatbins().size(); ++index) {
    const Fatbin& old = original.fatbins()[index];
    const FatbinChoice& choice = selection[index];
    // Binary skips an empty fatbin of the device linker, because nvcc writes such fatbins too.
    if (old.is_device_linked && !contains(choice.keeps, true)) {
      continue;
    }
    require_proof(
        now != pruned.fatbins().end() && now->object == old.object && now->relocatable == old.relocatable,
        "it has lost a fatbin");
    require_proof(std::ranges::count(choice.keeps, true) == std::ssize(now->images),
                  "a fatbin has the wrong number of images");
    require_proof(now->has_known_format() || have_same_content(old.container, now->container),
                  "the header of a fatbin has changed");
    auto image = now->images.begin();
    for (std::size_t number = 0; number < old.images.size(); ++number) {
      if (choice.keeps[number]) {
        require_proof(is_same_image(old.images[number], *image++, choice.recompress),
                      "a kept image has changed");
      }
    }
    ++now;
  }
  require_proof(now == pruned.fatbins().end(), "it has gained a fatbin");
}

/// Returns the positions and sizes of a binary's fatbins, in ascending order.
std::vector<Bytes> containers_of(const Binary& binary) {
  std::vector<Bytes> containers;
  std::ranges::transform(binary.fatbins(), std::back_inserter(containers), &Fatbin::container);
  std::ranges::sort(containers, {}, &Bytes::position);
  return containers;
}

/// Verifies everything but the images of a whole file, or of one member of a static library.
void verify_object(const Bytes& before, const Bytes& after, std::span<const Bytes> containers) {
  if (have_same_content_outside(before, after, containers)) {
    // The fatbins were compacted in place, so each must still start where the program expects it.
    for (auto old = std::ranges::lower_bound(containers, before.position(), {}, &Bytes::position);
         old != containers.end() && old->position() - before.position() < before.size(); ++old) {
      require_proof(old->size() == 0 ||
                        after.peek(old->position() - before.position(), fatbin_magic.size()) == fatbin_magic,
                    "a fatbin has moved");
    }
  } else if (is_host_elf(before)) {
    verify_shrunk_elf(before, after);
  } else {
    require_proof(containers.size() == 1 && containers.front().size() == before.size(),
                  "bytes outside its fatbins have changed");
  }
}

void verify_archive(const Bytes& before, const Bytes& after, std::span<const Bytes> containers) {
  const std::vector<ArMember> old_members = read_ar(before);
  const std::vector<ArMember> new_members = read_ar(after);
  require_proof(old_members.size() == new_members.size(), "it has a different number of members");
  const ArchiveIndex old_index = read_archive_index(before);
  std::map<std::uint64_t, std::uint64_t> new_positions;
  std::uint64_t old_end = 0;
  std::uint64_t new_end = 0;
  for (std::size_t index = 0; index < old_members.size(); ++index) {
    const Bytes& old = old_members[index].bytes;
    const Bytes& now = new_members[index].bytes;
    // Between two members are a header and any tables, in which only a size and the index may change.
    std::vector ignored{old_index.table};
    if (old.size() != now.size()) {
      ignored.push_back(
          before.part(old.position() - ar_header_bytes + ar_size_field, ar_size_field_bytes, "a header"));
    }
    require_proof(
        have_same_content_outside(before.part(old_end, old.position() - old_end, "a header"),
                                  after.part(new_end, now.position() - new_end, "a header"), ignored),
        "the header of a member has changed");
    verify_object(old, now, containers);
    new_positions[old.position() - ar_header_bytes] = now.position() - ar_header_bytes;
    old_end = old.position() + old.size();
    new_end = now.position() + now.size();
  }
  require_proof(have_same_content(before.part(old_end, before.size() - old_end, "the end"),
                                  after.part(new_end, after.size() - new_end, "the end")),
                "its end has changed");
  const auto new_position = [&](std::uint64_t position) {
    return new_positions.try_emplace(position, position).first->second;
  };
  require_proof(std::ranges::equal(old_index.members, read_archive_index(after).members, {}, new_position),
                "its symbol index no longer leads to the same members");
}

}  // namespace

Binary verify_rewrite(const Bytes& before, const Binary& original, const ImageSelection& selection,
                      const Bytes& after) {
  try {
    Binary pruned(after, DataSearch::never);
    verify_images(original, selection, pruned);
    if (before.peek(0, ar_magic.size()) == ar_magic) {
      verify_archive(before, after, containers_of(original));
    } else {
      verify_object(before, after, containers_of(original));
    }
    return pruned;
  } catch (const CorruptFile& error) {
    throw VerificationFailed(error.what());
  }
}

}  // namespace gpumatrix
