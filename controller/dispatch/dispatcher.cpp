#include "dispatch/dispatcher.hpp"

#include <algorithm>

#include "base/machine_size.hpp"
#include "base/text.hpp"

namespace paddock {

namespace {

using namespace std::chrono_literals;

constexpr Milliseconds local_restart_pause = 5min;
constexpr Milliseconds silence_before_explaining = 5s;

bool is_nodes_fault(std::string_view reason) {
  return reason == "node-lost" || reason == "sandbox-failed" || reason == "isolation-failed" ||
         reason == "host-starved";
}

bool is_outage(std::string_view reason) { return reason == "provider-error" || reason == "provider-busy"; }

ProviderGate::Patience patience_of(const wire::RunSpec& spec) {
  if (spec.has_provider_wait_ms())
    return {Milliseconds(spec.provider_wait_ms()), Milliseconds(spec.provider_wait_ms())};
  if (spec.unattended()) return {std::chrono::days(7), std::chrono::days(7)};
  // A provider that has never answered is more likely mistyped than down, and someone is watching.
  return {1min, 24h};
}

}  // namespace

Dispatcher::Dispatcher(Surroundings& world, Milliseconds lease, const std::vector<Membership>& members,
                       const std::vector<wire::Lease>& stored)
    : world_(world), fleet_(lease), tries_(world, fleet_), moves_(world, fleet_, tries_) {
  fleet_.set_members(members);
  moves_.set_members(members);
  for (const auto& one : stored) tries_.park(one);
}

void Dispatcher::start_run(std::shared_ptr<const RunContext> context, std::shared_ptr<Progress> progress) {
  auto& run = runs_[context->run->plan.id];
  run = {std::move(context), std::move(progress)};
  if (!hold_.empty()) run.progress->warn("no trial starts: " + hold_);
  for (const auto& lease : tries_.parked(run.plan().id)) {
    if (run.progress->is_regrading()) break;
    if (const auto step = run.progress->adopt(lease)) {
      count_in(run, lease, *step);
      tries_.take_up(lease.try_id(), run.context, *step);
    } else {
      tries_.release(lease.try_id());
    }
  }
  advance();
}

void Dispatcher::stop_run(const std::string& run, Stop why) {
  if (runs_.contains(run)) runs_.at(run).progress->stop(std::move(why));
  advance();
}

void Dispatcher::abandon_leases(const std::string& run) {
  for (const auto& lease : tries_.parked(run)) tries_.release(lease.try_id());
  advance();
}

void Dispatcher::hold(std::string why) {
  if (why == hold_) return;
  if (why.empty() != hold_.empty()) warn_all(why.empty() ? "trials are starting again" : "no trial starts: " + why);
  hold_ = std::move(why);
  advance();
}

void Dispatcher::set_members(const std::vector<Membership>& members) {
  for (const auto& try_id : fleet_.set_members(members)) tries_.lose(try_id, "it was removed from the cluster");
  moves_.set_members(members);
  advance();
}

void Dispatcher::node_joined(wire::NodeHello hello) {
  wire::Welcome welcome;
  const auto name = hello.name();
  if (fleet_.find(name) == nullptr) {
    welcome.mutable_fault()->set_message(formatted("no node called {} is in this cluster", in_quotes(name)));
    welcome.mutable_fault()->set_hint("run `paddock cluster pair` on the controller's host");
    world_.welcome(name, std::move(welcome));
    return world_.drop_node(name);
  }
  welcome.set_lease_ms(fleet_.lease().count());
  world_.welcome(name, std::move(welcome));
  moves_.node_gone(name);
  const std::set<std::string> held(hello.held().begin(), hello.held().end());
  fleet_.join(std::move(hello), world_.now());
  const auto expected = fleet_.find(name)->tries.size();
  tries_.node_joined(name, held);
  if (fleet_.find(name)->tries.size() < expected) blame_node(name, "", "it keeps being restarted");
  advance();
}

void Dispatcher::node_left(const std::string& node) {
  fleet_.disconnect(node);
  moves_.node_gone(node);
  advance();
}

wire::Renewal Dispatcher::heard_from(const std::string& node, wire::Heartbeat beat) {
  wire::Renewal renewal;
  renewal.set_sent_ms(beat.sent_ms());
  renewal.set_join_again(!fleet_.is_connected(node));
  if (renewal.join_again()) return renewal;
  const auto& before = *fleet_.find(node);
  const bool changed = beat.unfit().empty() != before.beat.unfit().empty();
  const bool may_take_more = before.silent || !before.beat.unfit_drivers().empty();
  if (changed) {
    warn_all(beat.unfit().empty() ? formatted("the node {} takes trials again", in_quotes(node))
                                  : formatted("the node {} takes no trials: {}", in_quotes(node), beat.unfit()));
  }
  fleet_.renew(node, std::move(beat), world_.now());
  if (changed || may_take_more) advance();
  return renewal;
}

void Dispatcher::reported(const std::string& node, wire::TryResult result) {
  moves_.reported(node, result);
  tries_.reported(node, std::move(result));
  advance();
}

void Dispatcher::heard_of_move(const std::string& node, wire::MoveNews news) {
  const bool only_passes_through = news.kind() == wire::MoveNews::FOR_PEER;
  moves_.heard(node, std::move(news));
  if (!only_passes_through) advance();
}

void Dispatcher::local_node_failed(const Error& cause) {
  if (fleet_.has_paired_nodes()) {
    next_local_start_ = world_.now() + local_restart_pause;
    warn_all(cause.message);
  } else {
    for (auto& [id, run] : runs_) run.progress->stop({"node-lost", cause});
  }
  lose_tries_of(local_node, "its process ended");
  advance();
}

void Dispatcher::relay_joined(wire::RelayHello hello) {
  tries_.relay_joined(std::move(hello));
  advance();
}

void Dispatcher::relay_left() {
  tries_.relay_left();
  advance();
}

void Dispatcher::relay_failed(const Error& cause) {
  for (auto& [id, run] : runs_) {
    if (needs_relay(run.plan().spec)) run.progress->stop({"relay-lost", cause});
  }
  tries_.relay_failed();
  advance();
}

void Dispatcher::briefed(const std::string& try_id, Result<Briefing> briefing) {
  moves_.briefed(try_id, briefing);
  tries_.briefed(try_id, std::move(briefing));
  advance();
}

void Dispatcher::grant_opened(const std::string& try_id, const wire::GrantReply& reply) {
  moves_.grant_opened(try_id, reply);
  tries_.grant_opened(try_id, reply);
  advance();
}

void Dispatcher::grant_closed(const std::string& try_id, wire::Account account) {
  tries_.grant_closed(try_id, std::move(account));
  advance();
}

void Dispatcher::recorded(const std::string& id, const Result<>& outcome) {
  auto& run = runs_.at(id);
  run.recording = false;
  if (outcome) {
    run.progress->recorded();
  } else {
    run.cannot_record = true;
    run.progress->stop({"write-failed", outcome.error()});
  }
  for (const auto& try_id : std::exchange(run.in_this_batch, {})) {
    outcome ? tries_.release(try_id) : tries_.keep_for_later(try_id);
  }
  advance();
}

void Dispatcher::tick() {
  for (const auto& node : fleet_.pass_time(world_.now())) {
    if (!fleet_.find(node)->tries.empty()) {
      warn_all(formatted("the node {} has been silent for a whole lease, so its trials go elsewhere", in_quotes(node)));
    }
    world_.drop_node(node);
    lose_tries_of(node, "its lease ran out");
  }
  tries_.pass_time();
  moves_.pass_time();
  for (auto& [id, run] : runs_) explain_waiting(run);
  advance();
}

std::vector<wire::WaitQuery> Dispatcher::dialogue_queries(const std::string& run) const {
  return runs_.contains(run) ? runs_.at(run).progress->dialogue_queries() : std::vector<wire::WaitQuery>();
}

void Dispatcher::heard_dialogue(const std::string& run, const wire::WaitQuery& query, const wire::Waited& answer) {
  if (answer.said().empty() || !runs_.contains(run)) return;
  runs_.at(run).progress->hear(query, answer.said());
  advance();
}

bool Dispatcher::needs_ticks() const { return !runs_.empty() || fleet_.has_paired_nodes(); }

std::vector<std::pair<std::string, std::string>> Dispatcher::paused_providers() const {
  std::vector<std::pair<std::string, std::string>> paused;
  for (const auto& [id, run] : runs_) {
    for (const auto& [provider, gate] : run.gates) {
      if (gate.paused()) paused.emplace_back(id, provider);
    }
  }
  return paused;
}

void Dispatcher::advance() {
  for (auto ended = tries_.take_ended(); !ended.empty(); ended = tries_.take_ended()) {
    for (auto& one : ended) settle(one);
  }
  for (auto& [id, run] : runs_) {
    if (!run.progress->stopping() || std::exchange(run.cancelled_tries, true)) continue;
    moves_.call_off_run(id);
    tries_.cancel_run(id);
  }
  move_tries();
  start_tries();
  record_changes();
  const auto& local = *fleet_.find(local_node);
  const bool has_use = !runs_.empty() && (!local.membership.draining || !local.tries.empty());
  if (has_use && !local.connected && world_.now() >= next_local_start_) world_.want_local_node();
}

void Dispatcher::settle(Tries::Ended& ended) {
  auto& run = runs_.at(ended.lease.run());
  --run.under_way;
  auto& end = ended.end;
  std::optional<Outcome> outcome;
  if (end.record) outcome = decide_outcome(end.record->report, end.record->account);
  if (outcome) {
    ++tries_ended_[outcome->status == trial_status::error ? "error/" + outcome->reason : outcome->status];
    judge_node(ended, *outcome, end);
  }
  if (!ended.lease.relay().empty()) judge_provider(run, ended, outcome, end);
  const bool will_be_stored = end.record && ended.step.trial;
  run.progress->finish(ended.step, std::move(end));
  if (will_be_stored) return run.in_next_batch.push_back(ended.lease.try_id());
  tries_.release(ended.lease.try_id());
}

void Dispatcher::judge_node(const Tries::Ended& ended, const Outcome& outcome, StepEnd& end) {
  const auto& node = ended.lease.node();
  const auto& relay = ended.lease.relay();
  // Free trials go well even on a node that cannot reach the relay.
  const bool proves_node = !relay.empty() || !needs_relay(runs_.at(ended.lease.run()).plan().spec);
  if (proves_node && (outcome.status == trial_status::passed || outcome.status == trial_status::failed)) {
    fleet_.note_success(node);
  }
  if (outcome.status != trial_status::error) return;
  const bool relay_is_well = tries_.relay() && tries_.relay()->incarnation() == relay;
  const bool nodes_fault = is_nodes_fault(outcome.reason) || (outcome.reason == "relay-lost" && relay_is_well);
  if ((nodes_fault || outcome.reason == "relay-lost") && outcome.worth_retrying &&
      (fleet_.has_paired_nodes() || ended.taken_up)) {
    end.retry_cost = RetryCost::excused;
  }
  // A restart loses all of a node's tries at once, and is one fault, not many.
  if (!nodes_fault || outcome.reason == "node-lost") return;
  blame_node(node, end.record->task.hash(), formatted("{}: {}", outcome.reason, shortened(outcome.detail, 200)));
}

void Dispatcher::blame_node(const std::string& node, const std::string& task, std::string_view what) {
  if (!fleet_.note_failure(node, task, world_.now())) return;
  warn_all(formatted("the node {} is set aside for {}, as its trials keep failing ({})", in_quotes(node),
                     format_duration(fleet_.find(node)->rest), what));
}

void Dispatcher::judge_provider(Run& run, const Tries::Ended& ended, const std::optional<Outcome>& outcome,
                                StepEnd& end) {
  const auto trial = ended.lease.trial();
  const auto& entrant = run.progress->entrant_of(trial);
  auto* gate = gate_of(run, entrant);
  if (gate == nullptr) return;
  const auto& provider = entrant.model().provider();
  --under_way_by_provider_[provider];
  const bool was_paused = gate->paused();
  if (outcome && outcome->status == trial_status::error && is_outage(outcome->reason)) {
    const Milliseconds advised(end.record->account.stoppage().retry_after_ms());
    end.retry_cost = gate->failed(trial, advised, world_.now());
    if (!was_paused && gate->paused()) {
      run.progress->warn(formatted("the trials of the provider {} are paused, and will go on once it answers: {}",
                                   in_quotes(provider), shortened(outcome->detail, 200)));
    }
  } else if (outcome && outcome->status != trial_status::error && end.record->account.usage().calls() > 0) {
    gate->answered(trial);
    if (was_paused && !gate->paused()) run.progress->warn(formatted("the provider {} is back", in_quotes(provider)));
  } else {
    gate->said_nothing(trial);
  }
}

/// Before new tries start, so that they do not take every free place.
void Dispatcher::move_tries() {
  moves_.review();
  for (const auto& [lease, text, has_moved] : moves_.take_notices()) {
    const auto run = runs_.find(lease.run());
    if (run != runs_.end() && !run->second.recorded_all) run->second.progress->note_move(lease, text, has_moved);
  }
}

/// Each free place goes to the run that has the fewest.
void Dispatcher::start_tries() {
  if (!hold_.empty()) return;
  std::vector<Run*> wanting;
  for (auto& [id, run] : runs_) {
    if (!run.progress->stopping()) wanting.push_back(&run);
  }
  std::set<std::string> reserved;
  while (!wanting.empty()) {
    const auto neediest =
        std::ranges::min_element(wanting, {}, [](const Run* run) { return std::pair(run->under_way, run->last_turn); });
    if (!start_try(**neediest, reserved)) wanting.erase(neediest);
  }
}

bool Dispatcher::start_try(Run& run, std::set<std::string>& reserved) {
  const auto& plan = run.plan();
  const auto step = run.progress->next(
      [&](std::uint32_t entrant) { return may_start(run, plan.spec.entrants(static_cast<int>(entrant))); },
      [&](const wire::Entrant& player) { return may_start(run, player); });
  if (!step) return false;
  const auto memory_bytes = std::max(plan.tasks[step->task].memory_bytes, step->memory_bytes);
  const Footprint need{plan.spec.driver(), memory_footprint(plan.spec.driver(), memory_bytes)};
  const auto node = place(run, need, reserved);
  if (!node) {
    run.progress->put_back(*step);
    return false;
  }
  wire::Lease lease;
  // Random, because the relay's ledger also remembers the tries that a crash kept out of the store.
  lease.set_try_id(formatted("{}-{}", step->trial ? trial_id(plan.id, *step->trial) : "check", world_.random_hex(6)));
  lease.set_run(plan.id);
  lease.set_trial(step->trial.value_or(0));
  lease.set_node(*node);
  lease.set_memory_bytes(need.memory_bytes);
  lease.set_started_unix_ms(world_.unix_ms());
  if (step->trial && !step->only_grading && run.progress->entrant_of(*step->trial).has_model()) {
    lease.set_relay(tries_.relay()->incarnation());
  }
  run.progress->begin(*step, lease);
  count_in(run, lease, *step);
  tries_.begin(std::move(lease), run.context, *step);
  return true;
}

bool Dispatcher::may_start(Run& run, const wire::Entrant& entrant) {
  if (!entrant.has_model() || run.progress->is_regrading() || run.progress->is_out_of_money(entrant)) return true;
  if (!tries_.relay()) {
    world_.want_relay();
    return false;
  }
  const auto* gate = gate_of(run, entrant);
  if (gate == nullptr) return true;
  const auto most = entrant.model().parallel_trials();
  return gate->admits(world_.now()) && (most == 0 || under_way_by_provider_[entrant.model().provider()] < most);
}

std::optional<std::string> Dispatcher::place(const Run& run, const Footprint& need,
                                             std::set<std::string>& reserved) const {
  // On one machine `--jobs` is the user's own word on what it can take, and no run waits for another to begin at all.
  if (!fleet_.has_paired_nodes() && (run.progress->jobs() < max_trials || run.under_way == 0)) {
    return fleet_.is_working(local_node, need.driver) ? std::optional<std::string>(local_node) : std::nullopt;
  }
  if (!fleet_.has_room()) return {};
  auto node = fleet_.choose(need, reserved);
  // Or smaller tries would take each gap before it had grown large enough.
  if (const auto awaited = node ? std::nullopt : fleet_.roomiest(need)) reserved.insert(*awaited);
  return node;
}

void Dispatcher::count_in(Run& run, const wire::Lease& lease, const Step& step) {
  ++run.under_way;
  run.last_turn = ++turns_;
  if (lease.relay().empty()) return;
  const auto& entrant = run.progress->entrant_of(*step.trial);
  if (auto* gate = gate_of(run, entrant)) {
    gate->started(*step.trial);
    ++under_way_by_provider_[entrant.model().provider()];
  }
}

ProviderGate* Dispatcher::gate_of(Run& run, const wire::Entrant& entrant) {
  if (!run.plan().label_of(entrant).empty()) return nullptr;
  return &run.gates.try_emplace(entrant.model().provider(), patience_of(run.plan().spec)).first->second;
}

/// Tries start and end while a batch is written, and their changes gather for the next.
void Dispatcher::record_changes() {
  std::vector<std::string> over;
  for (auto& [id, run] : runs_) {
    if (run.recording) continue;
    if (run.cannot_record) {
      // What was not recorded stays pending in the store, for `resume`.
      for (const auto& try_id : std::exchange(run.in_next_batch, {})) tries_.keep_for_later(try_id);
      if (run.progress->over()) over.push_back(id);
    } else if (run.recorded_all) {
      over.push_back(id);
    } else if (run.progress->has_changes() || run.progress->over()) {
      run.recording = true;
      run.recorded_all = run.progress->over();
      run.in_this_batch = std::exchange(run.in_next_batch, {});
      world_.record(run.progress->take_batch());
    }
  }
  for (const auto& id : over) {
    runs_.erase(id);
    world_.run_ended(id);
  }
}

/// A run that does nothing says why, once for each reason.
void Dispatcher::explain_waiting(Run& run) {
  const auto& spec = run.plan().spec;
  std::string why;
  if (run.under_way == 0 && !run.progress->stopping() && hold_.empty() && !fleet_.roomiest({spec.driver()})) {
    why = formatted("no node that can run the `{}` driver is taking trials", spec.driver());
    if (const auto cause = fleet_.why_unfit(spec.driver()); !cause.empty()) why += formatted(" ({})", cause);
  } else if (needs_relay(spec) && !run.progress->is_regrading() && !tries_.relay() && !run.recorded_all) {
    why = "the relay is not connected";
  }
  if (why.empty()) {
    run.stuck_since.reset();
    return run.why_stuck.clear();
  }
  if (!run.stuck_since) run.stuck_since = world_.now();
  if (why == run.why_stuck || world_.now() - *run.stuck_since < silence_before_explaining) return;
  run.progress->warn(formatted("the run is waiting: {}; see `paddock cluster status`", why));
  run.why_stuck = std::move(why);
}

void Dispatcher::lose_tries_of(const std::string& node, const std::string& how) {
  moves_.node_gone(node);
  for (const auto& try_id : std::set(fleet_.find(node)->tries)) tries_.lose(try_id, how);
}

void Dispatcher::warn_all(const std::string& text) {
  for (auto& [id, run] : runs_) {
    if (!run.recorded_all) run.progress->warn(text);
  }
}

}  // namespace paddock
