#pragma once

#include <map>

#include "core/binary/device/symbols.hpp"
#include "core/binary/object/host_object.hpp"

namespace gpumatrix {

/// When to search a file's data sections for embedded device code, which requires reading them in full.
enum class DataSearch : std::uint8_t {
  never,
  /// Only if the file would otherwise seem to have no device code.
  if_no_other_code,
  always,
};

/// The device code of one executable, library or object file for Linux or Windows, or of one fatbin, cubin or
/// PTX file. A bare cubin or piece of PTX counts as a fatbin with one image. A fatbin's symbols are read only
/// on demand.
class Binary {
public:
  /// True if `start`, the first `bytes_to_recognize` bytes of a file, has the magic number of a format that
  /// this class reads.
  static bool recognizes(std::string_view start);
  static constexpr std::size_t bytes_to_recognize = 4096;

  /// Reads the headers of all device code in `bytes`. Content in an unknown format counts as data. Throws
  /// CorruptFile.
  Binary(const Bytes& bytes, DataSearch search);

  /// Returns a Binary for a file that cannot be opened at all, for the given reason.
  static Binary unreadable(std::string reason);

  [[nodiscard]] const std::vector<Fatbin>& fatbins() const { return fatbins_; }
  /// Returns the symbols of the fatbin at this index. They are read on the first call, and cached.
  const Symbols& symbols(std::size_t fatbin);
  /// Like symbols(), but unpacks even very large images to get the names.
  const Symbols& symbols_at_any_cost(std::size_t fatbin);
  /// True if any fatbin defines a kernel, a variable or a function.
  bool defines_any_code();
  /// Returns a copy as it would be without the images of one target. Every fatbin keeps its index.
  Binary without(const Target& target);

  /// Returns the size of the file.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// True for an executable or a shared library, whose `-rdc` code has been through the device linker.
  [[nodiscard]] bool is_linked() const { return is_linked_; }
  [[nodiscard]] bool is_windows() const { return is_windows_; }
  /// True for a Windows file with an Authenticode signature.
  [[nodiscard]] bool is_signed() const { return is_signed_; }
  /// Returns the CPU architectures of the host code, as ELF machine numbers such as EM_X86_64.
  [[nodiscard]] const std::vector<std::uint16_t>& machines() const { return machines_; }
  [[nodiscard]] const Linkage& linkage() const { return linkage_; }
  [[nodiscard]] const DeviceLinkSymbols& device_link() const { return device_link_; }
  /// Describes each kind of device code that is in the file, or probably is, but that could not be read.
  [[nodiscard]] const Strings& unread_code() const { return unread_code_; }
  /// Returns remarks on the limits of what was read, such as data that was not searched.
  [[nodiscard]] const Strings& notes() const { return notes_; }

private:
  /// A data section that has not been searched, and the name of the library member that it is in.
  struct UnsearchedData {
    std::string object;
    Bytes bytes;
  };

  Binary() = default;

  void add_file(const std::string& name, const Bytes& bytes);
  void add_host_object(const std::string& name, const HostObject& object);
  std::vector<Fatbin> read_offload_section(const std::string& name, const Bytes& section);
  void add_independent_fatbins(const std::string& name, std::vector<Fatbin> fatbins);
  void search_data();
  void add_notes();

  std::uint64_t size_ = 0;
  std::vector<Fatbin> fatbins_;
  std::map<std::size_t, Symbols> symbols_;
  bool is_linked_ = false;
  bool is_windows_ = false;
  bool is_signed_ = false;
  bool registers_fatbins_ = false;
  std::vector<std::uint16_t> machines_;
  Linkage linkage_;
  DeviceLinkSymbols device_link_;
  std::vector<UnsearchedData> unsearched_;
  Strings unread_code_;
  Strings notes_;
};

}  // namespace gpumatrix
