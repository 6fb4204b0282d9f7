// The routes that show the projects' settings, and their use of the farm.

#include "core/text/suggest.hpp"
#include "server/api/routes.hpp"

namespace gpumatrix::server::routes {
namespace {

constexpr std::chrono::days default_period{30};

/// Reads a query parameter that is a date, and returns the start of that day.
std::optional<Time> read_day(const Call& call, std::string_view parameter) {
  const std::string text = call.text(parameter);
  const std::optional<Time> time = parse_time(text + "T00:00:00.000Z");
  if (!text.empty() && (!time || format_day(*time) != text)) {
    throw InputError(formatted("'{}' must be a date such as 2026-03-01, not '{}'", parameter, text));
  }
  return time;
}

UsageQuery read_usage_query(const Call& call) {
  const Time last = read_day(call, "to").value_or(call.farm.now());
  const Time first = read_day(call, "from").value_or(last - default_period + std::chrono::days(1));
  if (first > last) {
    throw InputError(formatted("the period starts on {}, which is after its end on {}", format_day(first),
                               format_day(last)));
  }
  const Strings known{"day", "project", "pool"};
  const Strings groups = split(call.text("by").empty() ? "project,pool" : call.text("by"), ",");
  for (const std::string& group : groups) {
    if (!contains(known, group)) {
      throw InputError(formatted("usage cannot be grouped by '{}'", group), suggest(group, known));
    }
  }
  return {.from = format_day(first),
          .to = format_day(last),
          .project = call.text("project"),
          .pool = lower(call.text("pool")),
          .reach = call.token.projects,
          .by_day = contains(groups, "day"),
          .by_project = contains(groups, "project"),
          .by_pool = contains(groups, "pool")};
}

ProjectView view_project(const Call& call, const std::string& name) {
  const ProjectSettings& settings = call.farm.projects().settings_of(name);
  ProjectView view{.name = name,
                   .visibility = call.public_access.is_public(settings) ? "public" : "private",
                   .max_priority = settings.max_priority,
                   .repositories = settings.repositories,
                   .max_gpus = settings.max_gpus > 0 ? std::optional(settings.max_gpus) : std::nullopt,
                   .busy_gpus = call.farm.scheduler().registry().project_gpus().count(name)};
  std::ranges::for_each(settings.pools, [&](const Pool& pool) { add_unique(view.pools, pool.name); });
  return view;
}

}  // namespace

net::Response list_projects(const Call& call, Body /*body*/) {
  std::set<std::string> names(call.token.projects.begin(), call.token.projects.end());
  if (!call.token.is_limited()) {
    std::ranges::move(call.store.runs.projects(), std::inserter(names, names.end()));
    for (const ProjectSettings& settings : call.farm.projects().items) {
      if (is_plain_name(settings.name)) {
        names.insert(settings.name);
      }
    }
  }
  std::vector<ProjectView> views;
  std::ranges::transform(names, std::back_inserter(views), std::bind_front(view_project, std::cref(call)));
  return sorted_page_response(call, std::move(views), &ProjectView::name);
}

net::Response list_usage(const Call& call, Body /*body*/) {
  return in_background([&call, query = read_usage_query(call)] {
    return offset_page_response(call, call.store.open_reader()->usage.totals(query));
  });
}

}  // namespace gpumatrix::server::routes
