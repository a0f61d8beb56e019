#include "runs/trial_result.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/json_depth.hpp"
#include "base/text.hpp"
#include "evidence/verdicts.hpp"
#include "store/records.hpp"

namespace paddock {

namespace {

constexpr std::size_t max_metrics_file_bytes = 64 * KiB;
constexpr int max_caveats = 16;
constexpr int max_rewards = 32;
constexpr std::size_t max_label_bytes = 200;

Result<std::string> read_metrics(std::string_view text) {
  if (text.size() > max_metrics_file_bytes) return failure(formatted("it is over {}", format_size(max_claim_bytes)));
  const auto metrics = parse_json(text);
  if (!metrics) return failure("it is not JSON: " + shortened(metrics.error().message, max_label_bytes));
  if (!metrics->is_object()) return failure("it is not a JSON object");
  if (depth_of(*metrics) > max_claim_depth) return failure(formatted("it is over {} levels deep", max_claim_depth));
  auto compact = compact_json(*metrics);
  if (compact.size() > max_claim_bytes) return failure(formatted("it is over {}", format_size(max_claim_bytes)));
  return compact;
}

void add_result_caveat(wire::TrialResult& result, const std::string& caveat) {
  auto text = to_valid_utf8(shortened(caveat, max_detail_bytes));
  if (result.caveats_size() < max_caveats && std::ranges::count(result.caveats(), text) == 0) {
    result.add_caveats(std::move(text));
  }
}

void add_counts(wire::TrialResult& result, const wire::Grade& grade) {
  result.set_tests(result.tests() + grade.cases_size());
  result.set_tests_passed(result.tests_passed() + std::ranges::count_if(grade.cases(), &wire::CaseResult::passed));
  result.set_tests_skipped(result.tests_skipped() + grade.skipped_size());
  result.set_mutants(result.mutants() + grade.mutants_size());
  result.set_mutants_killed(result.mutants_killed() +
                            std::ranges::count_if(grade.mutants(), &wire::MutantResult::killed));
}

void describe_steps(wire::TrialResult& result, const TryRecord& record) {
  for (int index = 0; index < record.task.steps_size(); ++index) {
    auto& step = index < result.steps_size() ? *result.mutable_steps(index) : *result.add_steps();
    const bool began = index < record.report.steps_size();
    const auto& report = began ? record.report.steps(index) : wire::StepReport::default_instance();
    const auto& grade = report.grade();
    step.set_name(record.task.steps(index).name());
    step.set_status(began ? "not-graded" : "not-run");
    step.set_reason(grade.reason());
    step.clear_score();
    if (!record.only_graded()) *step.mutable_claim() = claim_in(report.outbox());
    if (!report.has_grade()) continue;
    step.set_status(grade.passed() ? trial_status::passed : trial_status::failed);
    step.set_score(evidence::score_of(grade));
    add_counts(result, grade);
  }
}

}  // namespace

void set_outcome(wire::TrialResult& result, const Outcome& outcome) {
  result.set_status(outcome.status);
  result.set_reason(outcome.reason);
  result.set_detail(shortened(outcome.detail, max_detail_bytes));
  result.clear_score();
  if (const auto score = outcome.score()) result.set_score(*score);
}

void add_spending(wire::TrialResult& result, const wire::Account& account) {
  // The relay's total also covers tries that a crash kept from being recorded.
  result.set_cost_micro_usd(std::max(account.trial_micro_usd(), result.cost_micro_usd() + account.try_micro_usd()));
  result.set_overrun_micro_usd(result.overrun_micro_usd() + account.overrun_micro_usd());
  result.set_calls(result.calls() + account.usage().calls());
  result.set_input_tokens(result.input_tokens() + account.usage().input_tokens());
  result.set_output_tokens(result.output_tokens() + account.usage().output_tokens());
}

void describe_try(wire::TrialResult& result, const TryRecord& record) {
  const auto& grade = record.report.grade();
  result.set_grading(grade.grading());
  result.clear_caveats();
  for (const auto& caveat : grade.caveats()) add_result_caveat(result, caveat);
  for (const auto& caveat : record.task.caveats()) add_result_caveat(result, caveat);
  result.clear_rewards();
  for (int index = 0; index < std::min(grade.rewards_size(), max_rewards); ++index) {
    auto& reward = *result.add_rewards();
    reward.set_name(shortened(grade.rewards(index).name(), max_label_bytes));
    reward.set_value(grade.rewards(index).value());
  }
  result.clear_tests();
  result.clear_tests_passed();
  result.clear_tests_skipped();
  result.clear_mutants();
  result.clear_mutants_killed();
  if (record.task.steps().empty()) add_counts(result, grade);
  describe_steps(result, record);
  if (!record.only_graded()) *result.mutable_claim() = claim_in(record.report.outbox());
}

wire::Claim claim_in(const google::protobuf::RepeatedPtrField<wire::File>& outbox) {
  wire::Claim claim;
  const auto file = std::ranges::find(outbox, "metrics.json", &wire::File::path);
  if (file == outbox.end()) return claim;
  if (auto metrics = read_metrics(file->content())) {
    claim.set_metrics(*std::move(metrics));
  } else {
    claim.set_problem(metrics.error().message);
  }
  return claim;
}

}  // namespace paddock
