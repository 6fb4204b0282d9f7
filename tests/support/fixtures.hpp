#pragma once

#include <gmock/gmock.h>

#include "core/files/scratch.hpp"
#include "core/matrix/plan.hpp"
#include "core/protocol/worker_messages.hpp"

namespace gpumatrix::test {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::UnorderedElementsAre;

/// A file of this repository.
fs::path source_path(const std::string& relative);
/// The content of a file in tests/corpus.
std::string corpus_file(const std::string& name);

/// A scratch folder to put files in.
class Folder {
public:
  [[nodiscard]] const fs::path& path() const { return scratch_.path(); }
  fs::path operator/(const std::string& relative) const { return path() / relative; }

  /// Makes the folders above it too.
  void write(const std::string& relative, std::string_view content) const;
  [[nodiscard]] std::string read(const std::string& relative) const;

private:
  ScratchFolder scratch_;
};

/// The cause and the fix of the InputError that `action` throws; "no error" if it throws none.
std::string input_error_of(const std::function<void()>& action);

/// Loads `text`, with a trivial build added after it if it has none.
Matrix load(const std::string& text);
/// The same, failing the test if there are errors.
Matrix load_valid(const std::string& text);

/// "sm_80 compute_80".
std::string spelled(const Targets& targets);

Gpu gpu(const std::string& uuid, const std::string& capability, const std::string& model = "NVIDIA Test");
/// An x86_64 worker whose toolkits each have gcc-11 and nvprune.
WorkerInfo worker_with(const Strings& toolkits, const std::vector<Gpu>& gpus = {}, int slots = 1);

/// Waits for something that other processes bring about, and says whether it came within a generous limit.
bool eventually(const std::function<bool()>& condition);

/// Whether the process whose id is in `pid_file` still runs.
bool still_runs(const fs::path& pid_file);

}  // namespace gpumatrix::test
