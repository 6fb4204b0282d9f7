#include "server/api/blob_bodies.hpp"

#include "core/protocol/worker_messages.hpp"
#include "core/text/format.hpp"
#include "server/farm/refusal.hpp"

namespace gpumatrix::server {
namespace {

/// The database's syncs wait for all that the disk has been given, so an upload is given to it in steps.
constexpr std::size_t write_behind_bytes = 4'000'000;

class Upload : public net::BodySink {
public:
  Upload(Blobs& blobs, Digest digest)
      : blobs_(blobs), digest_(std::move(digest)), file_(blobs.incoming_folder()) {}

  void write(std::string_view bytes) override {
    blobs_.require_room(std::ssize(bytes));
    file_.write(bytes);
    unsent_bytes_ += bytes.size();
    if (unsent_bytes_ >= write_behind_bytes) {
      unsent_bytes_ = 0;
      file_.write_behind();
    }
  }
  void finish() override { blobs_.add(file_, digest_); }

private:
  Blobs& blobs_;
  Digest digest_;
  IncomingFile file_;
  std::size_t unsent_bytes_ = 0;
};

/// Takes no body: it is a sink because reading the whole file must happen off the event loop.
class Check : public net::BodySink {
public:
  Check(Blobs& blobs, Digest digest) : blobs_(blobs), digest_(std::move(digest)) {}

  void write(std::string_view /*bytes*/) override {}
  void finish() override { blobs_.reuse(digest_); }

private:
  Blobs& blobs_;
  Digest digest_;
};

/// Not a 503, which would have a worker try for ever.
[[noreturn]] void refuse_lost(const Digest& digest) {
  throw Refusal(Refusal::Kind::gone,
                formatted("the server's copy of the file {} is damaged or lost", digest.text()),
                "'gpumatrix retry' builds an artifact again, and 'gpumatrix submit' uploads a source again");
}

class Download : public net::BodySource {
public:
  Download(Blobs& blobs, Digest digest)
      : blobs_(blobs),
        digest_(std::move(digest)),
        file_(File::open(blobs.path_of(digest_))),
        left_(file_.size()) {}

  Piece next() override {
    std::string bytes = file_.read();
    hasher_.add(bytes);
    left_ -= std::ssize(bytes);
    const bool last = left_ <= 0 || bytes.empty();
    if (last && hasher_.finish() != digest_) {
      blobs_.set_aside(digest_);
      refuse_lost(digest_);
    }
    return {.bytes = std::move(bytes), .last = last};
  }

private:
  Blobs& blobs_;
  Digest digest_;
  File file_;
  std::int64_t left_;
  Hasher hasher_;
};

}  // namespace

std::unique_ptr<net::BodySink> blob_upload(Blobs& blobs, const Digest& digest, const net::Request& request) {
  // A size past the route's limit gets 413 later, which says more than a lack of room would.
  const std::int64_t size = parse_natural(net::value_of(request.headers, "content-length")).value_or(0);
  blobs.require_room(size > max_blob_bytes ? 0 : size);
  return std::make_unique<Upload>(blobs, digest);
}

std::unique_ptr<net::BodySink> blob_check(Blobs& blobs, const Digest& digest) {
  return std::make_unique<Check>(blobs, digest);
}

net::Response blob_download(Blobs& blobs, const Digest& digest) {
  net::Response response{
      .headers = {{"content-type", "application/octet-stream"}, {"content-disposition", "attachment"}},
      .length = blobs.size_of(digest)};
  if (!response.length) {
    refuse_lost(digest);
  }
  response.stream = std::make_unique<Download>(blobs, digest);
  // A small one can still be refused in words.
  if (std::cmp_less_equal(*response.length, chunk_bytes)) {
    response.body = std::exchange(response.stream, nullptr)->next().bytes;
  }
  return response;
}

}  // namespace gpumatrix::server
