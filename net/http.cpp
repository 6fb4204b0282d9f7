#include "net/http.hpp"

namespace gpumatrix::net {
namespace {

class FileSource : public BodySource {
public:
  explicit FileSource(File file) : file_(std::move(file)) {}

  Piece next() override {
    std::string bytes = file_.read();
    const bool last = bytes.empty();
    return {.bytes = std::move(bytes), .last = last};
  }

private:
  File file_;
};

}  // namespace

std::string value_of(const Parameters& parameters, std::string_view name) {
  const auto found = parameters.find(name);
  return found == parameters.end() ? std::string() : found->second;
}

Response file_response(const fs::path& path) {
  File file = File::open(path);
  Response response{.headers = {{"content-type", "application/octet-stream"}}, .length = file.size()};
  response.stream = std::make_unique<FileSource>(std::move(file));
  return response;
}

}  // namespace gpumatrix::net
