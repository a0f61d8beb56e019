#pragma once

#include <map>

#include "base/home.hpp"
#include "base/units.hpp"
#include "proto/control_frames.hpp"
#include "runs/planning.hpp"
#include "store/store.hpp"

namespace paddock {

/// Answers questions about runs, from a connection that never waits for the Recorder's.
class Archive {
 public:
  /// After Recorder::open, and before any run begins.
  static Result<Archive> open(const StateFolder& state);

  Store& store() { return store_; }

  /// Answers `results`, `list`, `events`, `spec` or `evidence`.
  Result<wire::Response> answer(const wire::Request& request);
  Result<EventPage> events(const std::string& run, std::int64_t after);
  Result<PlannedRun> stored_run(const std::string& run);
  /// For a run that stopped when not even that could be stored. An empty `why` takes it back.
  void show_as_stopped(const std::string& run, std::string why);

 private:
  Archive(StateFolder state, Store store) : state_(std::move(state)), store_(std::move(store)) {}

  Result<wire::RunResults> results(const std::string& run);
  Result<wire::RunList> list();
  Result<wire::EventLog> event_log(const std::string& run);
  Result<std::string> evidence_file(const wire::EvidenceFile& wanted);
  void complete(wire::RunSummary& summary) const;
  void complete(const std::string& run, wire::TrialResult& result) const;

  StateFolder state_;
  Store store_;
  std::map<std::string, std::string> stopped_unrecorded_;
};

}  // namespace paddock
