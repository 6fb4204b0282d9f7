#pragma once

#include <map>

#include "core/binary/elf.hpp"
#include "core/binary/symbols.hpp"

namespace gpumatrix {

/// The fatbins of one ELF file, static library, fatbin, cubin or PTX file. A lone cubin or PTX file counts
/// as a fatbin of one image. It reads headers only, until symbols() is asked for. Throws CorruptFile.
class Binary {
public:
  /// Whether the first few kilobytes of a file are those of something that this reads.
  static bool recognises(std::string_view start);
  static constexpr std::size_t bytes_to_recognise = 4096;

  /// With `deep`, data sections are searched for fatbins too, which means reading them whole.
  Binary(const Bytes& bytes, bool deep);

  [[nodiscard]] const std::vector<Fatbin>& fatbins() const { return fatbins_; }
  const Symbols& symbols(std::size_t fatbin);

  /// An executable or a shared library, whose `-rdc` code has been through the device linker.
  [[nodiscard]] bool is_linked() const { return linked_; }
  /// The ELF machine numbers of its host code.
  [[nodiscard]] const std::vector<std::uint16_t>& machines() const { return machines_; }
  /// What may make the audit incomplete.
  [[nodiscard]] const Strings& notes() const { return notes_; }

private:
  void add_object(const std::string& name, const Bytes& bytes);
  std::vector<Fatbin> read_host_object(const Elf& elf, const Bytes& bytes);
  void add_lone_image(const Image& code, const Bytes& bytes, const std::string& object);
  void add_notes(std::uint64_t file_bytes);

  bool deep_;
  std::vector<Fatbin> fatbins_;
  std::map<std::size_t, Symbols> symbols_;
  bool linked_ = false;
  std::vector<std::uint16_t> machines_;
  std::uint64_t unsearched_bytes_ = 0;
  Strings notes_;
};

}  // namespace gpumatrix
