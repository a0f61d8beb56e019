#pragma once

#include <map>
#include <memory>

#include "dispatch/moves.hpp"
#include "scheduler/provider_gate.hpp"

namespace paddock {

/// Decides what runs where, for every run at once: it shares the fleet between them, sees each try through, and has
/// the results recorded. It has no clock, disk or mailbox of its own, so a simulation can drive it as the controller
/// does.
class Dispatcher {
 public:
  static constexpr Milliseconds tick_interval{2000};

  /// `stored` are the leases that an earlier controller left.
  Dispatcher(Surroundings& world, Milliseconds lease, const std::vector<Membership>& members,
             const std::vector<wire::Lease>& stored);

  /// The store has the run already. Whatever is parked for it is taken up.
  void start_run(std::shared_ptr<const RunContext> context, std::shared_ptr<Progress> progress);
  /// Safe at any stage, and twice.
  void stop_run(const std::string& run, Stop why);
  /// For a run that will never go on, such as one that was pruned.
  void abandon_leases(const std::string& run);
  /// No try starts while there is a reason, such as a disk that is nearly full. Empty lifts it.
  void hold(std::string why);
  void set_members(const std::vector<Membership>& members);
  /// Only while no run is under way.
  void set_lease(Milliseconds lease) { fleet_.set_lease(lease); }

  void node_joined(wire::NodeHello hello);
  void node_left(const std::string& node);
  wire::Renewal heard_from(const std::string& node, wire::Heartbeat beat);
  void reported(const std::string& node, wire::TryResult result);
  void heard_of_move(const std::string& node, wire::MoveNews news);
  /// It would not stay up. With no other node, that stops every run.
  void local_node_failed(const Error& cause);

  void relay_joined(wire::RelayHello hello);
  void relay_left();
  /// It would not stay up, which stops every run that needs it.
  void relay_failed(const Error& cause);

  void briefed(const std::string& try_id, Result<Briefing> briefing);
  void grant_opened(const std::string& try_id, const wire::GrantReply& reply);
  void grant_closed(const std::string& try_id, wire::Account account);
  void recorded(const std::string& run, const Result<>& outcome);
  /// Due every `tick_interval`, while it `needs_ticks`.
  void tick();

  /// See Progress. An answer may come late, twice or never.
  std::vector<wire::WaitQuery> dialogue_queries(const std::string& run) const;
  void heard_dialogue(const std::string& run, const wire::WaitQuery& query, const wire::Waited& answer);

  bool needs_ticks() const;
  const Fleet& fleet() const { return fleet_; }
  const std::optional<wire::RelayHello>& relay() const { return tries_.relay(); }
  const Moves& moves() const { return moves_; }
  const std::string& why_held() const { return hold_; }
  /// Each is a run and a provider.
  std::vector<std::pair<std::string, std::string>> paused_providers() const;
  /// By status, or "error/REASON".
  const std::map<std::string, std::uint64_t>& tries_ended() const { return tries_ended_; }
  /// Those that are under way, parked, or waiting to be stored.
  std::size_t open_tries() const { return tries_.size(); }

 private:
  struct Run {
    std::shared_ptr<const RunContext> context;
    std::shared_ptr<Progress> progress;
    std::map<std::string, ProviderGate> gates;
    std::uint32_t under_way = 0;
    std::uint64_t last_turn = 0;
    std::vector<std::string> in_next_batch;  ///< Tries.
    std::vector<std::string> in_this_batch;
    bool recording = false;
    bool recorded_all = false;
    bool cannot_record = false;
    bool cancelled_tries = false;
    std::optional<Clock::time_point> stuck_since;
    std::string why_stuck;

    const RunPlan& plan() const { return context->run->plan; }
  };

  /// The end of every public method.
  void advance();
  void settle(Tries::Ended& ended);
  void judge_node(const Tries::Ended& ended, const Outcome& outcome, StepEnd& end);
  void blame_node(const std::string& node, const std::string& task, std::string_view what);
  void judge_provider(Run& run, const Tries::Ended& ended, const std::optional<Outcome>& outcome, StepEnd& end);
  void move_tries();
  void start_tries();
  bool start_try(Run& run, std::set<std::string>& reserved);
  bool may_start(Run& run, const wire::Entrant& entrant);
  std::optional<std::string> place(const Run& run, const Footprint& need, std::set<std::string>& reserved) const;
  void count_in(Run& run, const wire::Lease& lease, const Step& step);
  ProviderGate* gate_of(Run& run, const wire::Entrant& entrant);
  void record_changes();
  void explain_waiting(Run& run);
  void lose_tries_of(const std::string& node, const std::string& how);
  void warn_all(const std::string& text);

  Surroundings& world_;
  Fleet fleet_;
  Tries tries_;
  Moves moves_;
  std::map<std::string, Run> runs_;
  std::map<std::string, std::uint32_t> under_way_by_provider_;
  std::map<std::string, std::uint64_t> tries_ended_;
  std::uint64_t turns_ = 0;
  std::string hold_;
  Clock::time_point next_local_start_;
};

}  // namespace paddock
