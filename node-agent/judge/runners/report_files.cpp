#include <algorithm>
#include <pugixml.hpp>

#include "base/json_fields.hpp"
#include "base/text.hpp"
#include "judge/runners/lines.hpp"
#include "judge/runners/outcomes.hpp"
#include "streams/terminal_codes.hpp"

namespace paddock::node {

namespace {

constexpr std::size_t max_suite_name_bytes = 500;

/// pytest's own id, "tests/test_a.py::Class::name", where the report has enough to rebuild it.
std::string junit_name(const pugi::xml_node& test) {
  const std::string name = test.attribute("name").value();
  std::string file = test.attribute("file").value();
  const std::string owner = test.attribute("classname").value();
  if (file.ends_with(".py")) {
    auto module = file.substr(0, file.size() - 3);
    std::ranges::replace(module, '/', '.');
    if (owner.empty()) return file;
    if (owner == module) return formatted("{}::{}", file, name);
    if (std::string_view classes = owner; eat_prefix(classes, module + '.')) {
      return formatted("{}::{}::{}", file, join(split(classes, '.'), "::"), name);
    }
  }
  return owner.empty() ? name : formatted("{}::{}", owner, name);
}

/// Of a test file that it cannot import, pytest says only "collection failure", and marks the cause further down.
std::string junit_summary(const pugi::xml_node& fault) {
  std::string summary = fault.attribute("message").value();
  if (summary != "collection failure") return summary;
  const auto text = streams::without_colours(fault.text().get());
  const auto mark = text.rfind("\nE   ");
  if (mark == std::string::npos) return summary;
  const auto rest = std::string_view(text).substr(mark + 2);
  return formatted("{}: {}", summary, trim(rest.substr(0, rest.find('\n'))));
}

/// pugixml neither recurses nor expands entities, and takes the control characters that runners leave in messages.
struct JunitWalker : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    if (std::string_view(node.name()) != "testcase") return true;
    const auto fault = node.child("failure").empty() ? node.child("error") : node.child("failure");
    if (!fault.empty()) {
      const auto message = formatted("{}\n{}", junit_summary(fault), trim(fault.text().get()));
      add_outcome(outcomes, junit_name(node), TestStatus::failed, streams::without_colours(message));
    } else {
      const bool skipped =
          !node.child("skipped").empty() || std::string_view(node.attribute("status").value()) == "notrun";
      add_outcome(outcomes, junit_name(node), skipped ? TestStatus::skipped : TestStatus::passed);
    }
    return true;
  }

  TestOutcomes outcomes;
};

void read_jest_file(const Json& suite, const std::string& file, TestOutcomes& outcomes) {
  bool explained = false;
  for (const auto& test : member_of(suite, "assertionResults")) {
    const auto name = formatted("{}::{}", file, string_in(member_of(test, "fullName")));
    const auto status = string_in(member_of(test, "status"));
    if (status == "failed") {
      const auto& messages = member_of(test, "failureMessages");
      const auto message = messages.empty() ? std::string_view() : string_in(*messages.begin());
      add_outcome(outcomes, name, TestStatus::failed,
                  streams::without_colours(message.substr(0, message.find("\n    at "))));
      explained = true;
    } else {
      add_outcome(outcomes, name, status == "passed" ? TestStatus::passed : TestStatus::skipped);
    }
  }
  if (!explained && string_in(member_of(suite, "status")) == "failed") {
    add_outcome(outcomes, file, TestStatus::failed, streams::without_colours(string_in(member_of(suite, "message"))));
  }
}

}  // namespace

TestOutcomes read_junit_xml(std::string_view xml) {
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size())) return {};
  JunitWalker walker;
  document.traverse(walker);
  return std::move(walker.outcomes);
}

TestOutcomes read_jest_json(std::string_view json, std::string_view workspace) {
  TestOutcomes outcomes;
  const auto report = parse_json(json);
  if (!report) return outcomes;
  for (const auto& suite : member_of(*report, "testResults")) {
    auto file = string_in(member_of(suite, "name"));
    eat_prefix(file, formatted("{}/", workspace));
    read_jest_file(suite, shortened(file, max_suite_name_bytes), outcomes);
  }
  return outcomes;
}

}  // namespace paddock::node
