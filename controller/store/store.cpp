#include "store/store.hpp"

#include "base/text.hpp"
#include "store/schema.hpp"

namespace paddock {

namespace {

Failure no_such_run(std::string_view name) {
  return bad_input(formatted("there is no run {}", in_quotes(name)), "`paddock status --all` lists the runs");
}

}  // namespace

Result<Store> Store::open(const Path& file) {
  auto database = TRY(Database::open(file));
  database.keep_log_files();
  if (TRY(database.integer("PRAGMA user_version")) == 0) TRY(database.script("PRAGMA auto_vacuum = INCREMENTAL"));
  TRY(migrate(database, store_migrations()));
  TRY(database.script("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216"));
  return Store(std::move(database));
}

Result<> Store::write(bool durable, const std::function<Result<>()>& body) {
  TRY(database_.script(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL"));
  return database_.transaction(body);
}

Result<> Store::add_task(std::string_view hash, std::string_view serialised_task) {
  return database_.run("INSERT INTO tasks VALUES (?, ?) ON CONFLICT DO NOTHING", {hash, Blob{serialised_task}});
}

Result<> Store::add_run(const RunPlan& plan, const wire::RunSummary& summary) {
  const auto made = std::string_view(plan.id).substr(plan.id.find_first_of("0123456789"));
  TRY(database_.run("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, '')",
                    {plan.id, made, plan.spec.suite(), Blob{plan.spec.SerializeAsString()},
                     Blob{summary.SerializeAsString()}, summary.state()}));
  for (std::uint32_t position = 0; position < plan.tasks.size(); ++position) TRY(set_run_task(plan, position));
  return {};
}

Result<> Store::set_run_task(const RunPlan& plan, std::uint32_t position) {
  const auto& task = plan.tasks[position];
  return database_.run("INSERT OR REPLACE INTO run_tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                       {plan.id, position, task.suite, task.name, task.hash, task.has_solution ? 1 : 0,
                        task.grader_hash, static_cast<std::int64_t>(task.memory_bytes)});
}

Result<> Store::set_spec(std::string_view run, const wire::RunSpec& spec) {
  return database_.run("UPDATE runs SET spec = ? WHERE id = ?", {Blob{spec.SerializeAsString()}, run});
}

Result<> Store::set_summary(const wire::RunSummary& summary, std::string_view stop_reason) {
  return database_.run("UPDATE runs SET summary = ?, state = ?, stop_reason = ? WHERE id = ?",
                       {Blob{summary.SerializeAsString()}, summary.state(), stop_reason, summary.run()});
}

Result<> Store::set_trial(std::string_view run, const StoredTrial& trial) {
  TRY(database_.run("DELETE FROM leases WHERE run = ? AND position = ?", {run, trial.position}));
  return database_.run(
      "INSERT INTO trials VALUES (?, ?, ?, ?, ?) "
      "ON CONFLICT (run, position) DO UPDATE SET tries = excluded.tries, result = excluded.result",
      {run, trial.position, trial.result.id(), trial.tries, Blob{trial.result.SerializeAsString()}});
}

Result<> Store::set_lease(const wire::Lease& lease) {
  return database_.run("INSERT OR REPLACE INTO leases VALUES (?, ?, ?)",
                       {lease.run(), lease.trial(), Blob{lease.SerializeAsString()}});
}

Result<> Store::end_leases(std::string_view run) { return database_.run("DELETE FROM leases WHERE run = ?", {run}); }

Result<std::vector<wire::Lease>> Store::leases() {
  std::vector<wire::Lease> found;
  TRY(database_.run("SELECT lease FROM leases", {},
                    [&](const Row& row) { return parse(row.bytes(0), found.emplace_back()); }));
  return found;
}

Result<> Store::add_manifest(std::string_view run, std::string_view hash) {
  return database_.run("INSERT INTO manifests VALUES (?, ?)", {run, hash});
}

Result<> Store::add_event(std::string_view run, const wire::Event& event) {
  return database_.run("INSERT INTO events VALUES (?, ?, ?)",
                       {TRY(last_event()) + 1, run, Blob{event.SerializeAsString()}});
}

Result<> Store::remove_run(std::string_view run) {
  const auto latest = TRY(latest_run());
  TRY(database_.run("UPDATE pruned SET made = ?, event = ?", {latest, TRY(last_event())}));
  for (const char* sql :
       {"DELETE FROM events WHERE run = ?", "DELETE FROM manifests WHERE run = ?", "DELETE FROM leases WHERE run = ?",
        "DELETE FROM trials WHERE run = ?", "DELETE FROM run_tasks WHERE run = ?", "DELETE FROM runs WHERE id = ?"}) {
    TRY(database_.run(sql, {run}));
  }
  return database_.run("DELETE FROM tasks WHERE hash NOT IN (SELECT hash FROM run_tasks)", {});
}

Result<> Store::shrink(bool may_rewrite) {
  if (TRY(database_.integer("PRAGMA auto_vacuum")) != 0) {
    TRY(database_.script("PRAGMA incremental_vacuum"));
  } else if (may_rewrite) {
    TRY(database_.script("PRAGMA auto_vacuum = INCREMENTAL; VACUUM"));
  }
  return database_.script("PRAGMA wal_checkpoint(TRUNCATE)");
}

Result<> Store::bury_failed_commit() {
  return write(true,
               [&] { return database_.script(formatted("PRAGMA user_version = {}", store_migrations().size())); });
}

Result<std::vector<std::string>> Store::strings(const char* sql, SqlValues values) {
  std::vector<std::string> found;
  TRY(database_.run(sql, values, [&](const Row& row) -> Result<> {
    found.emplace_back(row.bytes(0));
    return {};
  }));
  return found;
}

Result<> Store::parse(std::string_view bytes, google::protobuf::MessageLite& message) const {
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return {};
  return failure(formatted("{} holds a damaged record", database_.file().string()), "restore that file from a backup");
}

Result<std::string> Store::latest_run() {
  return TRY(strings("SELECT max((SELECT coalesce(max(made), '') FROM runs), (SELECT made FROM pruned))")).front();
}

Result<std::string> Store::find_run(std::string_view name) {
  if (name.empty()) {
    const auto latest = TRY(strings("SELECT id FROM runs WHERE id = made ORDER BY made DESC LIMIT 1"));
    if (latest.empty()) return bad_input("there are no runs yet", "try `paddock run starter --agent reference`");
    return latest.front();
  }
  const auto ids =
      TRY(strings("SELECT id FROM runs WHERE substr(id, 1, length(?1)) = ?1 OR substr(id, -length(?1)) = ?1 "
                  "ORDER BY id DESC LIMIT 2",
                  {name}));
  if (ids.empty() || name.contains('\0')) return no_such_run(name);
  if (ids.size() == 1) return ids.front();
  return bad_input(formatted("{} fits more than one run, such as {}", in_quotes(name), join(ids, " and ")),
                   "give more of the id");
}

Result<std::vector<std::string>> Store::running_runs() {
  return strings("SELECT id FROM runs WHERE state = 'running'");
}

Result<std::vector<std::string>> Store::suites() {
  const auto plain = TRY(strings("SELECT DISTINCT suite FROM runs WHERE suite != ''"));
  std::set<std::string> all(plain.begin(), plain.end());
  // A campaign has its suites in its spec.
  TRY(database_.run("SELECT spec FROM runs WHERE suite = ''", {}, [&](const Row& row) -> Result<> {
    wire::RunSpec spec;
    TRY(parse(row.bytes(0), spec));
    for (const auto& choice : spec.suites()) all.insert(choice.suite());
    return {};
  }));
  return std::vector(all.begin(), all.end());
}

Result<std::vector<wire::RunSummary>> Store::summaries() {
  std::vector<wire::RunSummary> found;
  TRY(database_.run("SELECT summary FROM runs ORDER BY made DESC", {},
                    [&](const Row& row) { return parse(row.bytes(0), found.emplace_back()); }));
  return found;
}

Result<StoredSummary> Store::summary(std::string_view run) {
  StoredSummary found;
  TRY(database_.run("SELECT summary, stop_reason FROM runs WHERE id = ?", {run}, [&](const Row& row) {
    found.stop_reason = row.bytes(1);
    return parse(row.bytes(0), found.summary);
  }));
  if (found.summary.run().empty()) return no_such_run(run);
  return found;
}

Result<RunPlan> Store::plan(std::string_view run) {
  RunPlan plan;
  TRY(database_.run("SELECT spec FROM runs WHERE id = ?", {run}, [&](const Row& row) {
    plan.id = run;
    return parse(row.bytes(0), plan.spec);
  }));
  if (plan.id.empty()) return no_such_run(run);
  TRY(
      database_.run("SELECT suite, name, hash, has_solution, grader_hash, memory_bytes FROM run_tasks WHERE run = ? "
                    "ORDER BY position",
                    {run}, [&](const Row& row) -> Result<> {
                      plan.tasks.push_back({std::string(row.bytes(0)), std::string(row.bytes(1)),
                                            std::string(row.bytes(2)), row.integer(3) != 0, std::string(row.bytes(4)),
                                            static_cast<std::uint64_t>(row.integer(5))});
                      return {};
                    }));
  return plan;
}

Result<wire::Task> Store::task(const TaskEntry& entry) {
  wire::Task task;
  TRY(database_.run("SELECT task FROM tasks WHERE hash = ?", {entry.hash},
                    [&](const Row& row) { return parse(row.bytes(0), task); }));
  if (task.hash().empty()) {
    return failure(formatted("{} has lost the task {}", database_.file().string(), in_quotes(entry.name)),
                   "restore that file from a backup");
  }
  // The same content may have been stored under another name.
  task.set_suite(entry.suite);
  task.set_name(entry.name);
  return task;
}

Result<> Store::each_trial(std::string_view run, const std::function<void(StoredTrial)>& on_trial) {
  return database_.run("SELECT position, tries, result FROM trials WHERE run = ? ORDER BY position", {run},
                       [&](const Row& row) -> Result<> {
                         StoredTrial trial{static_cast<std::uint32_t>(row.integer(0)),
                                           static_cast<std::uint32_t>(row.integer(1))};
                         TRY(parse(row.bytes(2), trial.result));
                         on_trial(std::move(trial));
                         return {};
                       });
}

Result<std::optional<wire::TrialResult>> Store::trial(std::string_view run, std::string_view id) {
  std::optional<wire::TrialResult> found;
  TRY(database_.run("SELECT result FROM trials WHERE run = ? AND id = ?", {run, id},
                    [&](const Row& row) { return parse(row.bytes(0), found.emplace()); }));
  return found;
}

Result<std::set<std::string>> Store::manifests(std::string_view run) {
  const auto hashes = TRY(strings("SELECT hash FROM manifests WHERE run = ?", {run}));
  return std::set(hashes.begin(), hashes.end());
}

Result<EventPage> Store::events(std::string_view run, std::int64_t after, std::int64_t limit) {
  EventPage page{.last = after};
  TRY(database_.run("SELECT number, event FROM events WHERE run = ? AND number > ? ORDER BY number LIMIT ?",
                    {run, after, limit}, [&](const Row& row) {
                      page.last = row.integer(0);
                      return parse(row.bytes(1), page.events.emplace_back());
                    }));
  return page;
}

Result<std::int64_t> Store::last_event() {
  return database_.integer("SELECT max((SELECT coalesce(max(number), 0) FROM events), (SELECT event FROM pruned))");
}

}  // namespace paddock
