#include <map>
#include <optional>

#include "base/json_fields.hpp"
#include "base/text.hpp"
#include "judge/runners/lines.hpp"
#include "judge/runners/outcomes.hpp"
#include "streams/terminal_codes.hpp"

namespace paddock::node {

namespace {

constexpr std::size_t max_message_bytes = 1000;
constexpr std::size_t max_target_bytes = 300;

using StatusWords = std::initializer_list<std::pair<std::string_view, TestStatus>>;

std::optional<TestStatus> status_called(std::string_view word, StatusWords known) {
  for (const auto& [name, status] : known) {
    if (word == name) return status;
  }
  return {};
}

void add_to_message(std::string& message, std::string_view line) {
  line = trim(line);
  if (line.empty() || message.size() >= max_message_bytes) return;
  message += (message.empty() ? "" : "\n") + shortened(line, max_message_bytes);
}

/// Where " - message" begins. A test's parameters, in brackets, may hold the same.
std::size_t end_of_pytest_id(std::string_view text) {
  const auto dash = text.find(" - ");
  if (text.find('[') > dash || dash == std::string_view::npos) return dash;
  const auto closing = text.find("] - ");
  return closing == std::string_view::npos ? closing : closing + 1;
}

void read_go_event(const Json& event, std::map<std::string, std::string>& said, TestOutcomes& outcomes) {
  const auto test = string_in(member_of(event, "Test"));
  if (test.empty()) return;
  const auto name = formatted("{}::{}", string_in(member_of(event, "Package")), test);
  const auto action = string_in(member_of(event, "Action"));
  const auto line = trim(string_in(member_of(event, "Output")));
  if (action == "output" && !line.starts_with("=== ") && !line.starts_with("--- ")) add_to_message(said[name], line);
  const auto status = status_called(
      action, {{"pass", TestStatus::passed}, {"fail", TestStatus::failed}, {"skip", TestStatus::skipped}});
  if (!status) return;
  add_outcome(outcomes, name, *status, status == TestStatus::failed ? said[name] : "");
  said.erase(name);
}

std::optional<TestStatus> cargo_status(std::string_view text) {
  return status_called(text.substr(0, text.find(',')),
                       {{"ok", TestStatus::passed}, {"FAILED", TestStatus::failed}, {"ignored", TestStatus::skipped}});
}

}  // namespace

TestOutcomes read_pytest_summary(std::string_view printed, TestStatus xpass) {
  const auto plain = streams::without_colours(printed);
  TestOutcomes outcomes;
  bool in_summary = false;
  for_each_line_of(plain, [&](std::string_view line) {
    if (line.starts_with('=')) {
      in_summary = line.contains("= short test summary info =");
      if (in_summary) outcomes.clear();
    }
    const auto space = line.find(' ');
    if (!in_summary || space == std::string_view::npos) return;
    const auto status = status_called(line.substr(0, space), {{"PASSED", TestStatus::passed},
                                                              {"XPASS", xpass},
                                                              {"FAILED", TestStatus::failed},
                                                              {"ERROR", TestStatus::failed},
                                                              {"SKIPPED", TestStatus::skipped},
                                                              {"XFAIL", TestStatus::skipped}});
    if (!status) return;
    auto rest = line.substr(space + 1);
    // Skips are given by place: "[2] tests/test_a.py:7: why".
    if (rest.starts_with('[') && rest.contains("] ")) rest.remove_prefix(rest.find("] ") + 2);
    const auto end = end_of_pytest_id(rest);
    add_outcome(outcomes, rest.substr(0, end), *status, end == std::string_view::npos ? "" : rest.substr(end + 3));
  });
  return outcomes;
}

TestOutcomes read_go_test(std::string_view printed) {
  TestOutcomes outcomes;
  std::map<std::string, std::string> said;
  for_each_line_of(printed, [&](std::string_view line) {
    if (line.starts_with("{\"") && line.contains("\"Test\":")) {
      if (const auto event = parse_json(line)) read_go_event(*event, said, outcomes);
      return;
    }
    line = trim(line);
    if (!eat_prefix(line, "--- ")) return;
    const auto status = status_called(
        line.substr(0, 6),
        {{"PASS: ", TestStatus::passed}, {"FAIL: ", TestStatus::failed}, {"SKIP: ", TestStatus::skipped}});
    if (status) add_outcome(outcomes, line.substr(6, line.find(' ', 6) - 6), *status);
  });
  return outcomes;
}

TestOutcomes read_cargo_test(std::string_view printed) {
  TestOutcomes outcomes;
  std::string target;
  std::string unfinished;  // With --nocapture, what a test prints comes between its name and its status.
  std::map<std::string, std::size_t> failures;
  constexpr auto none = std::string::npos;
  std::size_t explained = none;
  const auto finish = [&](TestStatus status) {
    if (status == TestStatus::failed && outcomes.size() < max_test_outcomes) failures[unfinished] = outcomes.size();
    add_outcome(outcomes, target + std::exchange(unfinished, {}), status);
  };
  const auto plain = streams::without_colours(printed);
  for_each_line_of(plain, [&](std::string_view line) {
    if (eat_prefix(line, "     Running ")) {
      eat_prefix(line, "unittests ");
      target = shortened(line.substr(0, line.find(" (")), max_target_bytes) + "::";
    } else if (line.starts_with("   Doc-tests ")) {
      target.clear();
    } else if (line.contains(" ... ") && eat_prefix(line, "test ")) {
      const auto dots = line.find(" ... ");
      if (dots == std::string_view::npos) return;
      unfinished = line.substr(0, dots);
      if (const auto status = cargo_status(line.substr(dots + 5))) finish(*status);
    } else if (!unfinished.empty() && cargo_status(line)) {
      finish(*cargo_status(line));
    } else if (eat_prefix(line, "---- ")) {
      const auto found = failures.find(std::string(line.substr(0, line.rfind(" stdout ----"))));
      explained = found == failures.end() ? none : found->second;
    } else if (line == "failures:" || line.starts_with("note: run with")) {
      explained = none;
    } else if (explained != none) {
      add_to_message(outcomes[explained].message, line);
    }
  });
  return outcomes;
}

}  // namespace paddock::node
