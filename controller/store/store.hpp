#pragma once

#include <optional>
#include <set>

#include "proto/cluster.pb.h"
#include "store/records.hpp"
#include "store/sqlite.hpp"

namespace paddock {

struct StoredSummary {
  wire::RunSummary summary;
  std::string stop_reason;
};

/// Some of a run's events, and the number after which to ask for more.
struct EventPage {
  std::vector<wire::Event> events;
  std::int64_t last = 0;
};

/// One connection to the store. The controller writes through only one, and each has a thread of its own.
class Store {
 public:
  /// Makes the store, or brings its schema up to date.
  static Result<Store> open(const Path& file);

  /// A power cut may undo a transaction that is not `durable`, but only whole, and only until the next that is.
  Result<> write(bool durable, const std::function<Result<>()>& body);
  Result<> read(const std::function<Result<>()>& body) { return database_.transaction(body); }

  /// Does nothing if a task with that hash is there.
  Result<> add_task(std::string_view hash, std::string_view serialised_task);
  Result<> add_run(const RunPlan& plan, const wire::RunSummary& summary);
  Result<> set_run_task(const RunPlan& plan, std::uint32_t position);
  Result<> set_spec(std::string_view run, const wire::RunSpec& spec);
  Result<> set_summary(const wire::RunSummary& summary, std::string_view stop_reason);
  /// Also ends its lease.
  Result<> set_trial(std::string_view run, const StoredTrial& trial);
  Result<> set_lease(const wire::Lease& lease);
  Result<> end_leases(std::string_view run);
  Result<> add_manifest(std::string_view run, std::string_view hash);
  Result<> add_event(std::string_view run, const wire::Event& event);
  /// With the tasks that no other run has. Does nothing if it is not there.
  Result<> remove_run(std::string_view run);

  /// Gives free pages back to the disk. An old store must be rewritten for that, once, which takes long.
  Result<> shrink(bool may_rewrite);
  /// A commit whose flush failed may come back after a crash, until another is written over it. This writes one.
  Result<> bury_failed_commit();
  /// Within `read`.
  Result<> copy_to(const Path& file) { return database_.copy_to(file); }

  /// For `next_run_id`: suite checks count, without their prefix. Empty if there are no runs.
  Result<std::string> latest_run();
  /// The id that `name` means: see RunName. The latest run is never a suite check.
  Result<std::string> find_run(std::string_view name);
  Result<std::vector<std::string>> running_runs();
  /// Of every run.
  Result<std::vector<std::string>> suites();
  /// Newest first.
  Result<std::vector<wire::RunSummary>> summaries();
  Result<StoredSummary> summary(std::string_view run);
  Result<RunPlan> plan(std::string_view run);
  Result<wire::Task> task(const TaskEntry& entry);
  /// Those that have a result, in order.
  Result<> each_trial(std::string_view run, const std::function<void(StoredTrial)>& on_trial);
  Result<std::optional<wire::TrialResult>> trial(std::string_view run, std::string_view id);
  /// Of every run.
  Result<std::vector<wire::Lease>> leases();
  Result<std::set<std::string>> manifests(std::string_view run);
  Result<EventPage> events(std::string_view run, std::int64_t after, std::int64_t limit);
  /// Every later event, of any run, has a higher number.
  Result<std::int64_t> last_event();

 private:
  explicit Store(Database database) : database_(std::move(database)) {}

  Result<std::vector<std::string>> strings(const char* sql, SqlValues values = {});
  Result<> parse(std::string_view bytes, google::protobuf::MessageLite& message) const;

  Database database_;
};

}  // namespace paddock
