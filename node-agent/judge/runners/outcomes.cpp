#include "judge/runners/outcomes.hpp"

#include <map>

#include "base/format.hpp"
#include "base/text.hpp"

namespace paddock::node {

namespace {

constexpr std::size_t max_outcome_text_bytes = 1000;

}  // namespace

void add_outcome(TestOutcomes& outcomes, std::string_view name, TestStatus status, std::string_view message) {
  if (outcomes.size() == max_test_outcomes) return;
  outcomes.push_back(
      {shortened(name, max_outcome_text_bytes), status, shortened(trim(message), max_outcome_text_bytes)});
}

void make_names_distinct(TestOutcomes& outcomes) {
  std::map<std::string, std::size_t> uses;
  for (auto& outcome : outcomes) {
    outcome.name = to_valid_utf8(outcome.name);
    for (std::size_t use = 0; (use = ++uses[outcome.name]) > 1;) outcome.name += formatted(" ({})", use);
  }
}

}  // namespace paddock::node
