#pragma once

#include "server/store/database.hpp"

namespace gpumatrix::server {

/// Brings the database to the current schema in one transaction. Throws DatabaseError if a later release
/// has written it, or if it is some other program's.
void migrate(Database& database);

}  // namespace gpumatrix::server
