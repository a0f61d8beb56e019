#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/task.pb.h"

// Readers of test results. What they read came from a sandbox, so they take any bytes, in linear time, and pass over
// what they do not understand: a test that is not found has failed.

namespace paddock::node {

enum class TestStatus { passed, failed, skipped };

struct TestOutcome {
  std::string name;
  TestStatus status = TestStatus::failed;
  std::string message;  ///< Why it failed, if the runner says.
};

using TestOutcomes = std::vector<TestOutcome>;

inline constexpr std::size_t max_test_outcomes = 100'000;

/// Shortens both texts, and does nothing once there are `max_test_outcomes`.
void add_outcome(TestOutcomes& outcomes, std::string_view name, TestStatus status, std::string_view message = {});
/// Makes the names valid UTF-8, and numbers each repeat: "name (2)".
void make_names_distinct(TestOutcomes& outcomes);

/// What a test command left.
struct TestOutput {
  std::string_view printed;         ///< Standard output and error, as one stream.
  std::vector<wire::File> reports;  ///< By paths relative to "/".
  std::string workspace;
  const wire::TestGrading* grading = nullptr;  ///< As it was run.
};

/// The "PASSED tests/test_a.py::test_b" lines of `pytest -rA`, from the last summary that was printed. `xpass` is for a
/// test that passed though it was expected to fail.
TestOutcomes read_pytest_summary(std::string_view printed, TestStatus xpass = TestStatus::passed);
/// `go test -json`, or `go test -v`.
TestOutcomes read_go_test(std::string_view printed);
TestOutcomes read_cargo_test(std::string_view printed);
TestOutcomes read_tap(std::string_view text);
TestOutcomes read_junit_xml(std::string_view xml);
/// `jest --json`. Files are named from `workspace`.
TestOutcomes read_jest_json(std::string_view json, std::string_view workspace);

}  // namespace paddock::node
