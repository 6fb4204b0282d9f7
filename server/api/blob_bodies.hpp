#pragma once

#include "net/http.hpp"
#include "server/store/blobs.hpp"

// Blobs on their way in and out.

namespace gpumatrix::server {

/// Takes an upload into the store. Throws std::system_error at once if it says that it is too large to fit.
std::unique_ptr<net::BodySink> blob_upload(Blobs& blobs, const Digest& digest, const net::Request& request);

/// Takes no body, and calls Blobs::reuse off the event loop.
std::unique_ptr<net::BodySink> blob_check(Blobs& blobs, const Digest& digest);

/// Hashes a blob as it sends it, and holds back its end if it is damaged, so that no client gets a whole
/// answer with wrong bytes. Throws Refusal for one that is known to be lost.
net::Response blob_download(Blobs& blobs, const Digest& digest);

}  // namespace gpumatrix::server
