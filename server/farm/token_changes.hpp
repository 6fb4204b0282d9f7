#pragma once

#include "server/store/store.hpp"

// The changes that people make to tokens, through the API or with `gpumatrix token`. Each is validated and
// recorded. `actor` has the id 0 for the command.

namespace gpumatrix::server {

/// Creates a token. Throws InputError unless a token can have these settings.
CreatedToken create_token(Tables& tables, const TokenRequest& request, const Token& actor, Time now);

/// Returns false if there is no such token. Revoking a token again changes nothing.
bool revoke_token(Tables& tables, TokenId id, const Token& actor, Time now);

}  // namespace gpumatrix::server
