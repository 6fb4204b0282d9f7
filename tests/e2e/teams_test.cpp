// Tests project tokens, the expiry of tokens, and the record of who changed what.

#include <regex>

#include "core/files/digest.hpp"
#include "core/text/format.hpp"
#include "tests/support/farm.hpp"

namespace gpumatrix::test {
namespace {

std::string matrix_of(const std::string& project) {
  return formatted(R"(version: 1
project: {}
cuda: none
build: {{run: echo built >out.txt, artifacts: [out.txt]}}
test:
  pools: [none]
  junit: out.xml
  run: echo '<testsuite><testcase name="a"/></testsuite>' >out.xml
)",
                   project);
}

/// A farm on which the project `owner` has a stored matrix and a finished run, and `other` has only a token.
class TeamsTest : public FarmTest {
protected:
  TeamsTest() {
    start_worker();
    project.write("gpumatrix.yaml", matrix_of("owner"));
    EXPECT_EQ(call("PUT", "matrices/stored", matrix_of("owner"), owner).status, 200);
    const Outcome outcome = client_with(owner, {"submit", "--wait", "--branch", "main"});
    EXPECT_EQ(outcome.code, 0) << outcome;
    source = get("runs/1").at("source").at("sha256");
  }

  [[nodiscard]] std::string project_token(const std::string& name) const {
    const Json request{{"role", "submit"}, {"name", name + "-ci"}, {"projects", {name}}};
    return Json::parse(call("POST", "tokens", request.dump()).body).at("secret");
  }

  [[nodiscard]] Outcome client_with(const std::string& token, const Strings& arguments) const {
    shared.write("token", token);
    return client(arguments + Strings{"--token-file", shared / "token"});
  }

  /// Fills a route's placeholders with things that belong to `owner`.
  [[nodiscard]] std::string target_of(std::string pattern) const {
    for (const auto& [placeholder, value] : std::map<std::string, std::string>{
             {"name", "stored"}, {"project", "owner"}, {"sha256", source}, {"path...", "out.txt"}}) {
      pattern = std::regex_replace(pattern, std::regex(formatted(R"(\{{{}\}})", placeholder)), value);
    }
    return std::regex_replace(pattern, std::regex(R"(\{\w+\})"), "1");
  }

  [[nodiscard]] Strings actions(const std::string& query) const {
    Strings lines;
    const Json page = get("actions?" + query);
    for (const Json& action : page.at("items")) {
      lines.push_back(formatted("{} {} {}", action.at("actor").get<std::string>(),
                                action.at("kind").get<std::string>(),
                                action.at("subject").get<std::string>()));
    }
    return lines;
  }

  std::string owner = project_token("owner");
  std::string other = project_token("other");
  std::string source;
};

TEST_F(TeamsTest, NoRouteShowsOrChangesAnotherProject) {
  // Read the routes from the server's source code, so that every new route is tested automatically.
  const std::string table = read_file(source_path("server/api/api.cpp"), chunk_bytes);
  const std::regex row(R"re(Route\{"(\w+)", +"([^"]+)", +Role::(\w+))re");
  const Json before = get("runs/1");
  const Strings actions_before = actions("");
  int hidden_routes = 0;
  for (std::sregex_iterator match(table.begin(), table.end(), row), end; match != end; ++match) {
    const std::string method = match->str(1);
    const std::string pattern = match->str(2);
    const std::string target = target_of(pattern);
    SCOPED_TRACE(formatted("{} {}", method, target));
    const net::ClientResponse reply = call(method, target, method == "GET" ? "" : matrix_of("other"), other);
    EXPECT_THAT(reply.body, Not(HasSubstr("owner")));
    if (pattern.contains('{')) {
      // Anyone may upload a source, but the body does not have this hash.
      const bool is_upload = method == "PUT" && pattern.starts_with("sources");
      EXPECT_TRUE(is_upload ? reply.status == 400 : reply.status == 403 || reply.status == 404)
          << reply.status;
    }
    if (pattern.contains('{') && method == "GET" && match->str(3) != "worker") {
      // The project's own token gets what an admin gets. A route that fails for everyone would prove nothing.
      const auto status = call(method, target, "", owner).status;
      EXPECT_EQ(status, call(method, target).status);
      hidden_routes += status < 300 ? 1 : 0;
    }
  }
  EXPECT_GE(hidden_routes, 20);
  EXPECT_EQ(get("runs/1"), before);
  EXPECT_EQ(actions(""), actions_before);
  EXPECT_EQ(call("GET", "/metrics", "", other).status, 403);
  for (const char* list : {"runs", "runs?project=owner", "branches", "tests", "matrices"}) {
    EXPECT_THAT(Json::parse(call("GET", list, "", other).body).at("items"), IsEmpty()) << list;
    EXPECT_THAT(Json::parse(call("GET", list, "", owner).body).at("items"), SizeIs(1)) << list;
  }
}

TEST_F(TeamsTest, ASubmissionCannotBorrowAnotherProjectsNameMatrixOrFiles) {
  const auto submit = [&](Json request, const std::string& hash) {
    request["source"] = {{"sha256", hash}};
    return call("POST", "runs", request.dump(), other);
  };
  const std::string artifact = get("jobs/1/artifacts").at("items").at(0).at("sha256");
  for (const std::string& hash : {source, artifact, Digest::of("absent").text()}) {
    EXPECT_EQ(call("GET", "sources/" + hash, "", other).status, 404);
    EXPECT_EQ(call("PUT", "sources/" + hash, "a guess", other).status, 400);
    EXPECT_THAT(submit({{"matrix", matrix_of("other")}}, hash).body, HasSubstr("has been uploaded"));
  }
  EXPECT_EQ(submit({{"matrix_name", "STORED"}}, source).status, 404);
  EXPECT_EQ(call("PUT", "matrices/new", matrix_of("owner"), other).status, 403);
  EXPECT_THAT(client_with(other, {"submit"}).err, HasSubstr("this token is limited to other"));

  // A run of its own gives the token no way to the jobs and attempts of the first.
  project.write("gpumatrix.yaml", matrix_of("other"));
  ASSERT_EQ(client_with(other, {"submit", "--wait"}).code, 0);
  EXPECT_EQ(call("POST", "runs/2/jobs/1/retry", "", other).status, 404);
  EXPECT_EQ(call("GET", "jobs/3/log?attempt=1", "", other).status, 404);
}

TEST_F(TeamsTest, TheFleetDoesNotSayWhyAnotherProjectWaits) {
  project.write("gpumatrix.yaml", matrix_of("owner") + "labels: [confidential]");
  ASSERT_EQ(client_with(owner, {"submit"}).code, 0);
  EXPECT_THAT(call("GET", "pools", "", owner).body, HasSubstr("confidential"));
  EXPECT_THAT(call("GET", "pools", "", other).body, Not(HasSubstr("confidential")));
}

TEST_F(TeamsTest, ChangesRecordTheNameOfTheirToken) {
  ASSERT_EQ(call("POST", "runs/1/jobs/2/retry", "", owner).status, 200);
  ASSERT_EQ(client_with(owner, {"status", "1", "--wait"}).code, 0);
  project.write("gpumatrix.yaml", matrix_of("owner") + "labels: [absent]");
  ASSERT_EQ(client_with(owner, {"submit"}).code, 0);
  ASSERT_EQ(call("POST", "runs/2/cancel").status, 200);
  EXPECT_THAT(actions("project=owner"),
              ElementsAre("token 1 cancel run 2", "owner-ci submit run 2", "owner-ci retry run 1",
                          "owner-ci submit run 1", "owner-ci save_matrix matrix stored@1"));
  const std::string worker = get("workers").at("items").at(0).at("name");
  ASSERT_EQ(call("POST", formatted("workers/{}/drain", worker)).status, 200);
  ASSERT_EQ(call("DELETE", "tokens/2").status, 204);
  EXPECT_THAT(actions("limit=2"),
              ElementsAre("token 1 revoke_token token 2", "token 1 drain worker " + worker));
  EXPECT_THAT(client({"actions", "--subject", "token 1"}).out,
              testing::ContainsRegex("data folder.*create_token"));
}

TEST_F(TeamsTest, ATokenExpiresAndBadSettingsAreNamed) {
  const auto create = [&](const Strings& flags) {
    return gpumatrix(Strings{"token", "create", "--data", data.path()} + flags);
  };
  const auto status_with = [&](const Outcome& created) {
    return call("GET", "runs/1", "", std::string(trim(created.out))).status;
  };
  EXPECT_EQ(
      status_with(create({"--role", "read", "--project", "a", "--project", "owner", "--expires", "90d"})),
      200);
  const Outcome brief = create({"--role", "read", "--expires", "1s"});
  ASSERT_EQ(brief.code, 0);
  EXPECT_TRUE(eventually([&] { return status_with(brief) == 401; }));

  EXPECT_THAT(create({"--role", "admin", "--project", "a"}).err, HasSubstr("cannot be limited to projects"));
  // An unset variable in a script must not give a token that reaches every project.
  EXPECT_THAT(create({"--role", "read", "--project", ""}).err, HasSubstr("not a valid project name"));
  EXPECT_EQ(call("POST", "tokens", R"({"project": "a"})").status, 400);
  EXPECT_THAT(call("POST", "tokens", R"({"expires_at": "2001-01-01T00:00:00Z"})").body,
              HasSubstr("in the future"));
}

}  // namespace
}  // namespace gpumatrix::test
