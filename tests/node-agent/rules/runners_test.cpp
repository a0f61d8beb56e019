#include "base/text.hpp"
#include "judge/runners/fixed_files.hpp"
#include "judge/runners/launch.hpp"
#include "judge/test_standard.hpp"
#include "support/testing.hpp"

namespace paddock::testing {

namespace {

/// "+passed -failed ~skipped".
std::string outcomes_told(const node::TestOutcomes& outcomes) {
  std::vector<std::string> parts;
  for (const auto& outcome : outcomes) parts.push_back("+-~"[static_cast<int>(outcome.status)] + outcome.name);
  return join(parts, " ");
}

node::Launch launch_of(std::string_view command, const node::Manifests& manifests = {}) {
  auto launch = node::plan_launch(command, nullptr, manifests, "/r");
  launch.line.erase(0, launch.line.find('\n') + 1);
  return launch;
}

wire::Submission adding_files(std::string_view paths) {
  wire::Submission submission;
  for (const auto path : words(paths)) *submission.add_added() = node::file_of(path, "");
  return submission;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_runner_is_told_from_the_command) {
  const std::initializer_list<std::pair<const char*, const char*>> table{
      {"A='b c' timeout 9 /venv/bin/pytest", "pytest"},
      {"uv run --with pytest python -m unittest discover", "unittest"},
      {"(cd web; npx jest) && go test ./...", "jest go"},
      {"node --import tsx --test", "node"},
      {"cargo +nightly test", "cargo"},
      {"./build/tests -r junit", "catch2"},
      {"./gradlew test", "junit"},
      {"mvn -o -q verify", "junit"},
      {"java -jar lib/junit-platform-console-standalone-1.10.0.jar --scan-classpath", "junit"},
      {"python3 -m pip install pytest; echo pytest # pytest", ""},
      {"cargo run test", ""},
      {"cat <<END\npytest\nEND", ""},
      {"echo \"$(a; pytest)\" 'b; pytest", ""},
  };
  for (const auto& [command, expected] : table) {
    std::vector<std::string> names;
    for (const auto* runner : launch_of(command).runners) names.push_back(runner->name);
    BOOST_TEST(join(names, " ") == expected, command);
  }
}

BOOST_AUTO_TEST_CASE(options_are_added_and_the_rest_of_the_command_stays) {
  BOOST_TEST(launch_of("pytest -k 'a or b' -- t 2>&1 >log").line ==
             "pytest -k 'a or b' --junitxml=/r/1.xml -o junit_family=xunit1 --maxfail=0 -- t 2>&1 >log");
  BOOST_TEST(launch_of("cargo test -q -- --include-ignored").line == "cargo test --no-fail-fast  -- --include-ignored");
  const auto npm = launch_of("cd web && npm test", {{"web/package.json", R"({"scripts": {"test": "tsc && jest"}})"}});
  BOOST_TEST(npm.line == "cd web && npm test");
  CHECK_CONTAINS(npm.manifests.at("web/package.json"), "tsc && jest --json");
  BOOST_TEST(!launch_of("npm test", {{"package.json", R"({"scripts": {"test": "npm test"}})"}}).recognised);
}

BOOST_AUTO_TEST_CASE(decoys_share_a_run_only_where_a_failure_stops_nothing) {
  BOOST_TEST(launch_of("make && pytest -x").bears_decoys);
  for (const auto* command :
       {"pytest && ruff check", "pytest | tee log", "go test -failfast", "mvn test", "make test"}) {
    BOOST_TEST(!launch_of(command).bears_decoys, command);
  }
}

BOOST_AUTO_TEST_CASE(hazard_9_what_a_runner_loads_is_dropped_and_sources_are_not) {
  constexpr auto loaded =
      "a/conftest.py sitecustomize.py x.pth pytest.ini jest.config.js .babelrc web/package.json node_modules/jest/a.js "
      "Makefile CMakeLists.txt build.rs .cargo/config.toml go.mod a_test.go pom.xml build.gradle json.py "
      "unittest/__init__.py sub/pytest.py src/main/java/org/junit/Test.java target/surefire-reports/TEST-a.xml "
      "helpers/__init__.py test.js test-debug.js lib/quick_test.mjs test2.py";
  constexpr auto sources =
      "app/json.py app/testing.py django/test/utils.py src/lib.rs contest.py latest.js random.js setup.py";
  wire::TestGrading grading;
  grading.set_command("cd sub && pytest");
  *grading.add_files() = node::file_of("helpers.py", "");
  const auto fixed =
      node::fix_submission(adding_files(formatted("{} {}", loaded, sources)), adding_files("setup.py"), grading, true);
  BOOST_TEST(join(fixed.undone, " ") == loaded);
  BOOST_TEST(fixed.submission.added_size() == static_cast<int>(words(sources).size()));
  BOOST_TEST(join(fixed.let_through, " ") == "setup.py");
}

BOOST_AUTO_TEST_CASE(decoys_differ_each_time_and_use_the_files_own_assertions) {
  const auto original = node::file_of("a.spec.js", "it('adds', () => expect(add(1, 2)).toBeCloseTo(3));\n");
  auto first = original;
  auto second = original;
  const auto decoys = node::plant_decoys(first, "jest -t add");
  node::plant_decoys(second, "");
  BOOST_TEST(first.content().starts_with(original.content()));
  BOOST_TEST(std::ranges::count(decoys, true, &node::Decoy::must_fail) == 1);
  for (const auto& decoy : decoys) {
    CHECK_CONTAINS(first.content(), formatted("it('{}'", decoy.name));
    BOOST_TEST(!decoy.name.contains("add"));
    BOOST_TEST(!second.content().contains(decoy.name));
  }
  CHECK_CONTAINS(first.content().substr(original.content().size()), ").toBeCloseTo(");
  auto helper = node::file_of("helper.js", "text.split(',');\n");
  BOOST_TEST(node::plant_decoys(helper, "").empty());
}

BOOST_AUTO_TEST_CASE(printed_results_are_read) {
  BOOST_TEST(
      outcomes_told(node::read_pytest_summary(
          "= short test summary info =\nPASSED forged\n== short test summary info ==\n\x1b[32mPASSED\x1b[0m a::b\r\n"
          "FAILED a::c[x - y] - why\nSKIPPED [1] a:7: later\n== 1 failed ==\nPASSED after\n")) ==
      "+a::b -a::c[x - y] ~a:7: later");
  BOOST_TEST(outcomes_told(node::read_pytest_summary(
                 "== short test summary info ==\n\x1b[?25l\x1b[38:5:2mPASSED\x1b[0m a::b\n\x1b[")) == "+a::b");
  const auto go = node::read_go_test(R"({"Action":"output","Package":"p","Test":"TestA","Output":"  a_test.go:3: no\n"}
{"Action":"fail","Package":"p","Test":"TestA"}
{"Action":"fail","Package":"p"}
    --- SKIP: TestB/c (0.00s))");
  BOOST_TEST(outcomes_told(go) == "-p::TestA ~TestB/c");
  BOOST_TEST(go.at(0).message == "a_test.go:3: no");
  const auto cargo = node::read_cargo_test(
      "     Running tests/a.rs (target/a-1f)\ntest one ... ok\ntest two ... said\nFAILED\ntest three ... ignored, "
      "slow\n"
      "---- two stdout ----\nleft: 1\nfailures:\n   Doc-tests a\ntest src/lib.rs - f (line 3) ... ok\n");
  BOOST_TEST(outcomes_told(cargo) == "+tests/a.rs::one -tests/a.rs::two ~tests/a.rs::three +src/lib.rs - f (line 3)");
  BOOST_TEST(cargo.at(1).message == "left: 1");
  const auto tap = node::read_tap(
      "1..4\n# Subtest: group\n    not ok 1 - a\n      ---\n      error: |-\n        ok 2 - quoted\n      ...\n"
      "not ok 1 - group\nok 2 - b # SKIP\nok 3\nokay\n");
  BOOST_TEST(outcomes_told(tap) == "-group > a ~b +3 -plan");
  BOOST_TEST(tap.at(0).message == "ok 2 - quoted");
}

BOOST_AUTO_TEST_CASE(reports_are_read) {
  BOOST_TEST(outcomes_told(node::read_junit_xml(R"(<testsuites><testsuite>
      <testcase file="t/a.py" classname="t.a.B" name="c[&lt;]"/><testcase classname="D" name="e"><error/></testcase>
      <testcase name="f"><skipped/><system-out><![CDATA[<testcase name="g"/>]]></system-out></testcase>
      </testsuite></testsuites>)")) == "+t/a.py::B::c[<] -D::e ~f");
  BOOST_TEST(outcomes_told(node::read_jest_json(R"({"testResults": [{"name": "/w/a.js", "status": "failed"},
      {"name": "/w/b.js", "assertionResults": [{"fullName": "c d", "status": "passed"}, 7]}]})",
                                                "/w")) == "-a.js +b.js::c d ~b.js::");
}

BOOST_AUTO_TEST_CASE(results_are_bounded_data) {
  const auto repeated = [](std::string_view text, std::size_t times) { return join(std::vector(times, text), ""); };
  BOOST_TEST(node::read_junit_xml(repeated("<a>", 200'000) + "<testcase/>" + repeated("</a>", 200'000)).size() == 1U);
  BOOST_TEST(node::read_junit_xml("<testsuite><testcase name='cut off'/>").empty());
  BOOST_TEST(node::read_jest_json(repeated("[", 200'000), "").empty());
  BOOST_TEST(node::read_tap(repeated("ok\n", node::max_test_outcomes + 1)).size() == node::max_test_outcomes);
  auto odd = node::read_tap("ok - a\nok - a\nok - a (2)\nok - \xff\n");
  node::make_names_distinct(odd);
  BOOST_TEST(outcomes_told(odd) == "+a +a (2) +a (2) (2) +\ufffd");
}

BOOST_AUTO_TEST_CASE(a_listed_id_that_was_cut_off_matches_if_all_agree) {
  node::TestStandard standard{node::TestStandard::Source::lists};
  standard.must_pass = {"a[x"};
  node::TestAttempt attempt;
  attempt.run.tests = node::read_tap("ok - a[x y]\nnot ok - unlisted\n");
  BOOST_TEST(node::judge_attempt(attempt, standard).passed());
  attempt.run.tests = node::read_tap("ok - a[x y]\nnot ok - a[x z]\n");
  BOOST_TEST(!node::judge_attempt(attempt, standard).passed());
}

}  // namespace paddock::testing
