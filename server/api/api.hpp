#pragma once

#include "server/api/call.hpp"

namespace gpumatrix::server {

/// Finds a request's route, checks its token's role, and turns errors into problem+json.
class Api : public net::Service {
public:
  explicit Api(Services services) : services_(services) {}

  net::Intake receive(const net::Request& request) override;
  net::Response explain(const std::exception& error) override;
  void tick() override { services_.farm.tick(); }

private:
  Services services_;
};

}  // namespace gpumatrix::server
