#pragma once

#include <map>

#include "base/home.hpp"
#include "runs/batch.hpp"
#include "runs/planning.hpp"
#include "store/store.hpp"

namespace paddock {

/// The one writer of the store and the evidence. It waits for the disk, so it has a thread of its own.
class Recorder {
 public:
  /// For the holder of the state folder's lock, who knows that a run stored as `running` has lost its controller.
  static Result<Recorder> open(const StateFolder& state, SigningKey key);

  /// Adds a new run, or takes up an old one. Gives the number after which its new events will come.
  Result<std::int64_t> begin(const PlannedRun& run, const wire::RunSummary& summary);
  /// After a failure the run is stored as stopped, if that can still be written, and must `begin` again.
  /// The error's message is the run's `why_stopped`.
  Result<> record(Batch batch);
  /// For a run that has ended and then failed a check: it is stored and signed as stopped, with that reason.
  Result<> mark(const std::string& run, const std::string& why);

  /// Those that a service started and a crash or a restart stopped, oldest first.
  Result<std::vector<std::string>> runs_that_go_on_alone();
  /// Cancels a run that is not alive, if it is one of those. Gives whether it was.
  Result<bool> give_up(const std::string& run);
  /// For one that was given up and cannot be wound up: no later controller is to let its tries go on.
  Result<bool> abandon_tries(const std::string& run);

  /// The point of no return in pruning a run: its evidence moves to `pruned_folder`. Refused while it is running.
  Result<> retire(const std::string& run);
  /// Takes a retired run out of the store.
  Result<> forget(const std::string& run);
  Result<> shrink_store() { return store_.shrink(writers_.empty()); }

 private:
  Recorder(StateFolder state, SigningKey key, Store store);

  Result<> add_run(const PlannedRun& run, const wire::RunSummary& summary);
  Result<EvidenceWriter> create_evidence(const RunPlan& plan, const wire::RunSummary& summary) const;
  Result<EvidenceWriter> reopen_evidence(const RunPlan& plan, const wire::RunSummary& summary);
  Result<> reopen_run(const PlannedRun& run, wire::RunSummary summary);
  Result<std::vector<StagedTry>> stage(Batch& batch);
  Result<> commit(const Batch& batch, const std::vector<StagedTry>& staged);
  Result<> write(Batch& batch);
  Result<> halt(const std::string& run, std::string_view reason, std::string why);

  StateFolder state_;
  SigningKey key_;
  Store store_;
  std::map<std::string, EvidenceWriter> writers_;
};

}  // namespace paddock
