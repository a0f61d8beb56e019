#include "record/trajectory.hpp"

#include <map>
#include <set>

#include "base/json_depth.hpp"
#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "dialects/loose_json.hpp"
#include "record/weight.hpp"

namespace paddock::relay {

namespace {

constexpr std::size_t max_steps = 50'000;
constexpr std::size_t max_step_bytes = 128 * MiB;
constexpr std::size_t max_values_in_arguments = 10'000;
/// With the levels around it, the trajectory stays within what `parse_json` reads back.
constexpr std::size_t max_quoted_depth = 100;

double usd(std::uint64_t micro_usd) { return static_cast<double>(micro_usd) / 1e6; }

/// ATIF wants an object, and a model may write anything.
Json arguments_json(const std::string& text) {
  if (trim(text).empty()) return Json::object();
  if (most_values_in(text) <= max_values_in_arguments) {
    auto parsed = parse_json(text);
    if (parsed && parsed->is_object() && depth_of(*parsed) <= max_quoted_depth) return *std::move(parsed);
  }
  return {{"raw", text}};
}

/// Leaves out what a client changes from one request to the next, such as where the cache ends.
std::string identity_of(const Turn& turn) {
  Sha256 hash;
  hash.add_field(std::to_string(static_cast<int>(turn.speaker)));
  hash.add_field(trim(turn.text));
  hash.add_field(turn.answers_call);
  hash.add_field(turn.tool_name);
  for (const auto& call : turn.tool_calls) hash.add_field(call.id.empty() ? call.name + call.arguments : call.id);
  return hash.finish();
}

/// How often one turn has come up.
struct Use {
  std::uint64_t last_call = 0;
  std::size_t in_last_call = 0;
  std::size_t as_steps = 0;

  /// A turn that is said twice in one request is two turns.
  bool is_new_in(std::uint64_t call) {
    if (std::exchange(last_call, call) != call) in_last_call = 0;
    if (++in_last_call <= as_steps) return false;
    ++as_steps;
    return true;
  }
};

/// What the model has said, to know it again in a client's copy, which may be written out afresh or in pieces.
class Answers {
 public:
  void add(const Turn& answer) {
    latest_text_ = answer.text;
    known_.insert(sha256(trim(answer.text)));
    for (const auto& call : answer.tool_calls) known_.insert(call.id.empty() ? by_content(call) : sha256(call.id));
  }

  bool hold(const Turn& turn) const {
    const auto text = trim(turn.text);
    if (turn.tool_calls.empty()) return text.empty() || known_.contains(sha256(text)) || latest_text_.contains(text);
    return std::ranges::all_of(turn.tool_calls, [&](const auto& call) {
      return (!call.id.empty() && known_.contains(sha256(call.id))) || known_.contains(by_content(call));
    });
  }

 private:
  static std::string by_content(const Turn::ToolCall& call) { return sha256(call.name + call.arguments); }

  std::set<std::string> known_;
  std::string latest_text_;
};

class Builder {
 public:
  Builder(const Transcript& transcript, const wire::Grant& grant) : transcript_(transcript), grant_(grant) {}

  Json build() {
    for (const auto& call : transcript_.calls()) {
      total_ += call.charge;
      if (call.usage) cached_tokens_ += call.usage->cache_read;
      if (!call.screened || is_full()) continue;
      add_request(call);
      add_reply(call);
    }
    if (steps_.empty()) {
      add_step({Turn::Speaker::system, "No request held a message that the relay could forward."},
               transcript_.calls().front());
    }
    Json agent{{"name", grant_.agent_name()}, {"version", grant_.agent_version()}, {"model_name", model_name()}};
    if (!definitions_.empty()) agent["tool_definitions"] = std::move(definitions_);
    const Json totals{{"total_prompt_tokens", total_.input_tokens},
                      {"total_completion_tokens", total_.output_tokens},
                      {"total_cached_tokens", cached_tokens_},
                      {"total_cost_usd", usd(total_.micro_usd)},
                      {"total_steps", steps_.size()}};
    return {{"schema_version", "ATIF-v1.8"},
            {"session_id", grant_.try_id()},
            {"agent", std::move(agent)},
            {"steps", std::move(steps_)},
            {"notes", formatted("Rebuilt by paddock from the model traffic in calls.json.{}",
                                was_cut_ ? " It is cut short at its size limit." : "")},
            {"final_metrics", totals}};
  }

 private:
  bool is_full() { return was_cut_ = steps_.size() >= max_steps || step_bytes_ >= max_step_bytes; }

  std::string model_name() const { return formatted("{}/{}", grant_.model().provider(), grant_.model().name()); }

  /// Adds what no earlier request had.
  void add_request(const CallRecord& call) {
    const auto& dialect = *call.dialect;
    for (const auto place : transcript_.places_of(call, "tools")) {
      if (tool_places_.insert(place).second) add_definitions(dialect.definitions_of(transcript_.history_at(place)));
    }
    if (call.request) {
      for (const auto& turn : dialect.opening_turns(*call.request)) {
        if (uses_[identity_of(turn)].is_new_in(call.number)) add_turn(turn, call);
      }
    }
    for (const auto place : transcript_.places_of(call, dialect.conversation_field())) add_message(place, call);
  }

  /// Most messages come again in every request, and are read only the first time.
  void add_message(std::size_t place, const CallRecord& call) {
    const auto& message = transcript_.history_at(place);
    std::vector<Turn> turns;
    const auto [entry, is_first] = uses_of_place_.try_emplace({call.dialect, place});
    auto& uses = entry->second;
    if (is_first) {
      add_definitions(call.dialect->definitions_within(message));
      turns = call.dialect->turns_of(message);
      for (const auto& turn : turns) uses.push_back(&uses_[identity_of(turn)]);
    }
    for (std::size_t i = 0; i < uses.size() && !is_full(); ++i) {
      if (!uses[i]->is_new_in(call.number)) continue;
      if (turns.empty()) turns = call.dialect->turns_of(message);
      add_turn(turns[i], call);
    }
  }

  void add_definitions(std::vector<Json> definitions) {
    for (auto& one : definitions) {
      if (!one.is_object()) continue;
      const auto text = compact_json(one);
      if (!defined_.insert(sha256(text)).second) continue;
      if (depth_of(one) > max_quoted_depth) one = {{"raw", text}};
      definitions_.push_back(std::move(one));
    }
  }

  void add_turn(const Turn& turn, const CallRecord& call) {
    if (turn.speaker == Turn::Speaker::agent) {
      if (!answers_.hold(turn)) add_step(turn, call)["extra"]["written_by_agent"] = true;
    } else if (turn.speaker != Turn::Speaker::tool) {
      add_step(turn, call);
    } else if (const auto asked = step_of_tool_call_.find(call_answered_by(turn)); asked != step_of_tool_call_.end()) {
      step_bytes_ += turn.text.size() + asked->first.size() + KiB;
      const Json result{{"source_call_id", asked->first}, {"content", turn.text}};
      steps_[asked->second]["observation"]["results"].push_back(result);
    } else {
      add_step(turn, call)["extra"]["result_of_unknown_call"] = turn.answers_call;
    }
  }

  /// Calls that had no id are answered in order, by the tool's name.
  std::string call_answered_by(const Turn& result) {
    const auto waiting = calls_without_id_.lower_bound(result.tool_name);
    if (step_of_tool_call_.contains(result.answers_call) || !calls_without_id_.contains(result.tool_name)) {
      return result.answers_call;
    }
    auto id = std::move(waiting->second);
    calls_without_id_.erase(waiting);
    return id;
  }

  void add_reply(const CallRecord& call) {
    const auto turn = call.reply ? call.dialect->turn_of_reply(*call.reply) : std::nullopt;
    if (!turn) return;
    answers_.add(*turn);
    auto& step = add_step(*turn, call);
    step["timestamp"] = format_time(call.ended_unix_ms);
    step["model_name"] = model_name();
    if (call.usage) {
      step["metrics"] = {{"prompt_tokens", call.usage->input()},
                         {"completion_tokens", call.usage->output},
                         {"cached_tokens", call.usage->cache_read}};
    }
    step["metrics"]["cost_usd"] = usd(call.charge.micro_usd);
    if (call.estimated) step["metrics"]["extra"]["estimated"] = true;
  }

  Json& add_step(const Turn& turn, const CallRecord& call) {
    const char* source = turn.speaker == Turn::Speaker::system ? "system" : "user";
    Json step{{"step_id", steps_.size() + 1},
              {"timestamp", format_time(call.started_unix_ms)},
              {"source", turn.speaker == Turn::Speaker::agent ? "agent" : source},
              {"message", turn.text}};
    if (!turn.reasoning.empty()) step["reasoning_content"] = turn.reasoning;
    for (const auto& tool_call : turn.tool_calls) calls_without_id_.erase(tool_call.name);
    for (const auto& tool_call : turn.tool_calls) {
      if (is_full()) break;
      auto id = tool_call.id;
      if (id.empty()) {
        id = formatted("step-{}-call-{}", steps_.size() + 1, member(step, "tool_calls").size() + 1);
        calls_without_id_.emplace(tool_call.name, id);
      }
      Json entry{
          {"tool_call_id", id}, {"function_name", tool_call.name}, {"arguments", arguments_json(tool_call.arguments)}};
      step_bytes_ += weight_of(entry);
      step["tool_calls"].push_back(std::move(entry));
      step_of_tool_call_[id] = steps_.size();
    }
    step["extra"]["call"] = call.number;
    step_bytes_ += turn.text.size() + turn.reasoning.size();
    return steps_.emplace_back(std::move(step));
  }

  const Transcript& transcript_;
  const wire::Grant& grant_;
  Json::array_t steps_;
  std::size_t step_bytes_ = 0;
  bool was_cut_ = false;
  Json::array_t definitions_;
  std::set<std::string> defined_;
  std::set<std::size_t> tool_places_;
  std::map<std::string, Use> uses_;
  std::map<std::pair<const Dialect*, std::size_t>, std::vector<Use*>> uses_of_place_;
  Answers answers_;
  std::multimap<std::string, std::string> calls_without_id_;  ///< From a tool's name to the id that we made up.
  std::map<std::string, std::size_t> step_of_tool_call_;
  Amount total_;
  std::uint64_t cached_tokens_ = 0;
};

}  // namespace

std::string trajectory_json(const Transcript& transcript, const wire::Grant& grant) {
  return pretty_json(Builder(transcript, grant).build());
}

}  // namespace paddock::relay
