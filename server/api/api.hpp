#pragma once

#include "server/api/call.hpp"
#include "server/upkeep.hpp"

namespace gpumatrix::server {

/// Finds a request's route, checks its token's role, and turns errors into problem+json.
class Api : public net::Service {
public:
  Api(Services services, Upkeep& upkeep) : services_(services), upkeep_(upkeep) {}

  net::Intake receive(const net::Request& request) override;
  net::Response explain(const std::exception& error) override;
  void tick() override { upkeep_.tick(); }

private:
  Services services_;
  Upkeep& upkeep_;
};

}  // namespace gpumatrix::server
