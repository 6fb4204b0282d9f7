#include "server/store/job_rows.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "core/protocol/json.hpp"

namespace gpumatrix::server {
namespace {

/// A spec field is stored once per run only if its value has at least this size. For a shorter value, a
/// reference would save little space, and would cost a lookup.
constexpr std::size_t min_shared_bytes = 160;

/// Converts the job specs of one run to rows, and tracks the shared fields that earlier rows introduced.
class RowBuilder {
public:
  JobRow make_row(JobSpec spec) {
    JobRow row{.tests_build = spec.kind == JobKind::cell && spec.cell.has_build};
    auto inline_fields = nlohmann::ordered_json::object();
    auto numbers = nlohmann::ordered_json::array();
    // A script may be megabytes long, so do not encode it again if an earlier job has the same script.
    const ScriptKey script{spec.script.run.identity(), spec.script.timeout};
    const auto known_script = scripts_.find(script);
    if (known_script != scripts_.end()) {
      spec.script = {};
    }
    for (const JsonField& field : encode_json_fields(spec)) {
      const bool is_script = field.name == "script";
      if (is_script && known_script != scripts_.end()) {
        numbers.push_back(known_script->second);
      } else if (field.value.size() < min_shared_bytes) {
        inline_fields[std::string(field.name)] = nlohmann::ordered_json::parse(field.value);
      } else {
        const int number = share_field(field, row);
        numbers.push_back(number);
        if (is_script) {
          scripts_.emplace(script, number);
        }
      }
    }
    row.spec = inline_fields.dump();
    row.shared_numbers = numbers.dump();
    return row;
  }

private:
  /// Identifies a script by the address of its text, which copies of the script share, and by its timeout.
  using ScriptKey = std::pair<const void*, Duration>;

  /// Returns the number of a shared field, and adds the field to `row` if it is new.
  int share_field(const JsonField& field, JobRow& row) {
    const auto [at, is_new] =
        numbers_.try_emplace({field.name, field.value}, static_cast<int>(numbers_.size()));
    if (is_new) {
      row.new_fields.push_back({.number = at->second, .name = std::string(field.name), .value = field.value});
    }
    return at->second;
  }

  /// The numbers of the shared fields, keyed by name and value.
  std::map<std::pair<std::string_view, std::string>, int> numbers_;
  /// The SharedField::number of each script that has been stored as a shared field.
  std::map<ScriptKey, int> scripts_;
};

}  // namespace

std::size_t JobRow::bytes() const {
  std::size_t total = spec.size() + shard_plan.size();
  for (const SharedField& field : new_fields) {
    total += field.value.size();
  }
  return total;
}

std::vector<JobRow> make_job_rows(std::span<const JobSpec> jobs) {
  RowBuilder builder;
  std::vector<JobRow> rows;
  rows.reserve(jobs.size());
  std::map<std::string, std::size_t> build_positions;
  for (const JobSpec& spec : jobs) {
    JobRow& row = rows.emplace_back(builder.make_row(spec));
    for (const std::string& key : spec.needs) {
      row.inputs.push_back(build_positions.at(key));
    }
    if (spec.kind == JobKind::build) {
      build_positions.emplace(spec.key(), rows.size() - 1);
    }
  }
  return rows;
}

}  // namespace gpumatrix::server
