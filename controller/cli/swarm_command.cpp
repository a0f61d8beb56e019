// `paddock swarm`: a run of one trial, in which a swarm works on the user's own folder.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/box/life.hpp"
#include "cli/box/swarm_box.hpp"
#include "cli/commands.hpp"
#include "cli/following.hpp"
#include "cli/image_golden.hpp"
#include "cli/interrupts.hpp"
#include "cli/keys.hpp"
#include "cli/played_models.hpp"
#include "cli/run_flags.hpp"
#include "cli/run_images.hpp"
#include "cli/swarm_entrant.hpp"
#include "cli/swarm_files.hpp"
#include "cli/swarm_preview.hpp"
#include "input/text_file.hpp"
#include "missions/project.hpp"
#include "missions/workspace.hpp"
#include "proto/players.hpp"
#include "reports/mission_text.hpp"
#include "reports/public_json.hpp"
#include "suites/task_rules.hpp"

namespace paddock::cli {

namespace {

constexpr std::uint64_t default_budget_micro_usd = 5'000'000;

Result<std::string> goal_of(const Invocation& call) {
  const auto file = call.value("--prompt-file");
  if (call.has("--prompt") == file.has_value()) {
    return bad_input("a mission needs one goal", "give --prompt TEXT or --prompt-file FILE");
  }
  auto goal = file ? read_text(*file, max_record_bytes) : *call.value("--prompt");
  if (!goal) return goal;
  if (!trim(*goal).empty() && is_utf8(*goal) && !goal->contains('\0')) return goal;
  return bad_input("the goal is empty, or is not UTF-8 text", "say what the swarm is to do");
}

Result<Path> project_folder_of(const Invocation& call) {
  if (!call.has("--box")) return resolved(call.value("--project").value_or("."));
  if (call.value("--box") == "") return project_for_a_box();
  return TRY(find_box(call)).project;
}

Result<> add_project(const Invocation& call, const Home& home, const Config& config, Console& console,
                     wire::RunSpec& spec) {
  // A dry run makes and starts no box, so it reads the project that the box would be given.
  const bool opens_box = call.has("--box") && !call.has("--dry-run");
  const auto boxed = opens_box ? std::optional(TRY(files_for_swarm(call, console))) : std::nullopt;
  const auto folder = boxed ? boxed->box.folder : TRY(project_folder_of(call));
  auto secrets = secret_files(config);
  if (!boxed) secrets.push_back(resolved(home.state.root));
  if (boxed && !call.driver) spec.set_driver(boxed->box.settings.driver);
  if (boxed && !call.image) spec.set_image(boxed->box.settings.image);
  auto [task, left_out] = TRY(missions::read_project(boxed ? boxed->folder : folder, secrets));
  if (!left_out.empty()) {
    console.warn(formatted("links, submodules and .env files are not given to the agents: {}",
                           shortened(join(left_out, ", "), 300)));
  }
  const auto name = folder.filename().string();
  task.set_name(check_name(name, {}) ? name : "project");
  task.set_prompt(spec.project().prompt());
  seal_task(task, "swarm");
  spec.set_project_folder(folder);
  *spec.mutable_project() = std::move(task);
  return {};
}

/// All but the project's files.
Result<wire::RunSpec> spec_of_mission(const Invocation& call, const Home& home, const Config& config,
                                      Console& console) {
  if (!call.has("MISSION")) {
    return bad_input("`paddock swarm` needs a mission: pipeline, parallel, debate or a file",
                     R"(try: paddock swarm pipeline --prompt "..." --model PROVIDER/MODEL --dry-run)");
  }
  if (call.agents.size() > 1) return bad_input("--agent was given more than once", "give one role its own with --role");
  const auto check = call.value("--test").value_or("");
  if (call.has("--test") && (trim(check).empty() || !is_utf8(check))) {
    return bad_input("--test is empty, or is not UTF-8", R"(give a command, like --test "make test")");
  }
  auto file = TRY(missions::read_mission(*call.value("MISSION"), check));

  // The flags that it shares with `run` are read as for one.
  auto as_a_run = call;
  as_a_run.suite = "starter";
  if (as_a_run.agents.empty()) as_a_run.agents = {"basic"};
  auto spec = TRY(spec_from_flags(as_a_run, {}));
  if (!call.budget_usd) {
    spec.mutable_caps()->set_run_micro_usd(file.mission.has_micro_usd() ? file.mission.micro_usd()
                                                                        : default_budget_micro_usd);
  }
  spec.mutable_project()->set_prompt(TRY(goal_of(call)));
  // No such suite exists: this only names the run in its evidence.
  spec.set_suite(home.state.root / "swarm");
  for (const auto& secret : secret_files(config)) spec.add_hide(secret);

  const auto offer = call.has("--dry-run") ? InstallOffer{.only_look = true} : offer_to_install(call, console);
  const SwarmChoices choices{call.agents.empty() ? "" : call.agents[0], call.model.value_or(""), call.values("--role")};
  auto swarm = TRY(swarm_entrant(std::move(file), choices, [&](const std::string& agent, const std::string& model) {
    return resolve_player(agent, model, home, config, offer, spec);
  }));
  *spec.add_entrants() = std::move(swarm);
  return spec;
}

/// One mission, from when its run is known until its result has been shown.
class MissionClient {
 public:
  MissionClient(Controller controller, const Invocation& call, Console& console)
      : controller_(std::move(controller)), call_(call), console_(console) {}

  Result<int> begin(const wire::Request& prepare, const std::vector<ProviderKey>& keys) {
    return start(TRY(controller_.ask(prepare, wire::Response::kPrepared)).prepared(), keys);
  }

  Result<int> resume(const Config& config) {
    const auto now = TRY(find(*call_.value("--resume")));
    if (now.trials(0).has_score()) return conclude(now);
    wire::Request request;
    auto& resume = *request.mutable_prepare_resume() = TRY(resume_from_flags(call_));
    resume.set_run(run_);
    TRY(add_resolutions(controller_, now, resume));
    TRY(check_images_remain(spec_));
    return begin(request, TRY(resolve_keys(config, spec_)));
  }

  Result<int> watch() {
    TRY(find(*call_.value("--watch")));
    wire::Request request;
    request.mutable_watch()->set_run(run_);
    reports::Progress progress(1, console_.talk_style(), true);
    return stream(request, progress, OnInterrupt::leave);
  }

 private:
  /// Empty for a mission on a folder of the user's.
  std::string box_name() const {
    const Path folder = spec_.project_folder();
    return folder.parent_path() == controller_.state().boxes() ? folder.filename().string() : "";
  }

  Result<> apply(const wire::RunResults& results) {
    return apply_mission(controller_, results, [&](const auto& hashes, const wire::Submission& changes) {
      return box_name().empty() ? missions::apply_to_project(spec_.project_folder(), hashes, changes)
                                : apply_to_box(call_, console_, box_name(), run_, hashes, changes);
    });
  }

  Result<wire::RunResults> find(const std::string& name) {
    auto results = TRY(controller_.results(to_valid_utf8(name)));
    run_ = results.summary().run();
    wire::Request request;
    request.mutable_spec()->set_run(run_);
    spec_ = TRY(controller_.ask(request, wire::Response::kSpec)).spec();
    if (is_mission(spec_)) return results;
    return bad_input(formatted("run {} is no mission", run_), "use `paddock resume` or `paddock watch` for it");
  }

  Result<int> start(const wire::Prepared& prepared, const std::vector<ProviderKey>& keys) {
    run_ = prepared.run();
    spec_ = prepared.spec();
    console_.say(formatted("Run {}: {} on {}, {} at a time. It can spend at most {} in all.", run_,
                           spec_.entrants(0).name(),
                           box_name().empty() ? spec_.project_folder() : "the box " + box_name(),
                           counted(prepared.jobs(), "step"), format_usd(spec_.caps().run_micro_usd())));
    reports::Progress progress(1, console_.talk_style(), true);
    give_warnings(prepared, progress, console_);
    TRY(deliver_keys(controller_.state(), run_, keys));
    wire::Request request;
    request.mutable_start();
    if (!call_.detach) return stream(request, progress, OnInterrupt::cancel_the_run);
    // The first answer says that the run is stored and under way.
    TRY(controller_.send(request));
    while (!TRY(controller_.receive(quiet_interval))) continue;
    print_document({{"format", 1}, {"run", run_}}, run_ + "\n");
    console_.say(formatted("It runs on without this command. Follow it with: paddock swarm --watch {}", run_));
    return 0;
  }

  Result<int> stream(const wire::Request& request, reports::Progress& progress, OnInterrupt on_interrupt) {
    const auto show = [&](const wire::Event& event) {
      if (call_.has("--jsonl")) return console_.print(reports::mission_json_line(run_, event));
      console_.talk(reports::mission_line(event, console_.talk_style()));
    };
    const auto followed =
        TRY(follow(controller_, request, run_, progress, on_interrupt, console_, show, spec_.resumes_alone()));
    if (followed.results) return conclude(*followed.results);
    return failure(formatted("stopped watching run {}, which goes on", run_),
                   formatted("to stop the run itself: paddock cancel {}", run_));
  }

  void print_document(Json document, const std::string& text) {
    if (!call_.has("--jsonl")) return console_.print(console_.json() ? pretty_json(document) : text);
    document["kind"] = "result";
    console_.print(reports::safe_for_terminal(compact_json(document)) + "\n");
  }

  std::string next_step(const wire::RunResults& results, const std::vector<Path>& conflicts, bool has_changes) const {
    const auto& trial = results.trials(0);
    const auto resume = "paddock swarm --resume " + run_;
    if (!conflicts.empty()) {
      std::string text = "Resolve the conflicts in the files of:\n";
      for (const auto& folder : conflicts) text += formatted("  {}\n", printable(folder.string()));
      return formatted("{}Then go on with: {}\n", text, resume);
    }
    if (!trial.has_score())
      return formatted("To go on: {}{}\n", resume, trial.reason() == "budget" ? " --budget-usd MORE" : "");
    if (!has_changes) return "It changed no file.\n";
    const auto patch = formatted("The patch: {}/submission.patch\n", printable(trial.evidence()));
    if (trial.status() != "passed") return patch + "Your project was not changed.\n";
    if (!box_name().empty()) {
      return formatted(
          "{0}It is in the box. Next: paddock box review --box {1}, then paddock box pull --box {1}\n"
          "To take it out of the box again: paddock box checkpoint rollback '{2}' --box {1}\n",
          patch, box_name(), label_before_swarm(run_));
    }
    if (call_.has("--apply")) return formatted("{}It was applied to {}.\n", patch, printable(spec_.project_folder()));
    return formatted("{}To apply it to your project: {} --apply\n", patch, resume);
  }

  Result<int> conclude(const wire::RunResults& results) {
    const auto& trial = results.trials(0);
    const bool is_done = trial.status() == "passed";
    const auto conflicts = TRY(hand_out_conflicts(controller_, results));
    wire::Submission changes;
    if (trial.has_score()) {
      TRY(forget_conflicts(controller_.state(), run_));
      changes = TRY(changes_made(controller_, run_, trial.id()));
    }
    const bool is_applied = is_done && (call_.has("--apply") || !box_name().empty());
    if (is_applied) TRY(apply(results));

    const auto style = console_.data_style();
    const auto graph = reports::graph_of(trial);
    auto paths = missions::paths_in(changes);
    std::ranges::sort(paths);
    const auto outcome = is_done                  ? "done"
                         : trial.reason().empty() ? trial.status()
                                                  : formatted("{} ({})", trial.status(), trial.reason());
    auto text =
        formatted("{}\nMission {}: {}, for {}\n", reports::graph_table(graph, style), run_,
                  style.paint(outcome, reports::tone_of_status(trial.status())), format_usd(trial.cost_micro_usd()));
    const auto& why = trial.detail().empty() ? results.summary().why_stopped() : trial.detail();
    if (!why.empty()) text += reports::indented(why, 2);
    if (const auto failed = std::ranges::count(graph.steps(), std::string("failed"), &wire::StepState::status);
        is_done && failed > 0) {
      text += formatted("It went on after {} failed: see `paddock logs {} STEP`.\n", counted(failed, "step"), run_);
    }
    if (!trial.label().empty()) text += "No real model answered: this is a demo.\n";
    if (!paths.empty()) text += formatted("Changed: {}\n", printable(shortened(join(paths, ", "), 2000)));

    Json document = reports::results_document(results);
    document["changed"] = paths;
    document["patch"] = trial.has_score() ? Json(trial.evidence() + "/submission.patch") : Json();
    document["applied"] = is_applied;
    document["box"] = box_name().empty() ? Json() : Json(box_name());
    document["conflict_folders"] = std::vector<std::string>(conflicts.begin(), conflicts.end());
    console_.talk("\n");
    print_document(std::move(document), text + next_step(results, conflicts, !paths.empty()));
    return is_done ? 0 : 1;
  }

  Controller controller_;
  const Invocation& call_;
  Console& console_;
  std::string run_;
  wire::RunSpec spec_;
};

Result<> refuse_flags_that_clash(const Invocation& call, const Console& console) {
  const auto clash = [](std::string_view one, std::string_view other) {
    return bad_input(formatted("{} does not go with {}", one, other), "see `paddock swarm --help`");
  };
  if (call.has("--jsonl") && console.json()) return clash("--jsonl", "--json");
  if (call.has("--jsonl") && call.has("--dry-run")) return clash("--jsonl", "--dry-run");
  if (call.has("--apply") && call.detach) return clash("--apply", "--detach");
  if (call.has("--box") && call.has("--project")) return clash("--box", "--project");
  if (call.has("--resume") && call.has("--watch")) return clash("--resume", "--watch");
  if (!call.has("--resume") && !call.has("--watch")) return {};
  const auto* again = call.has("--resume") ? "--resume" : "--watch";
  for (const auto* flag :
       {"MISSION", "--prompt", "--prompt-file", "--project", "--box", "--test", "--role", "--dry-run"}) {
    if (call.has(flag)) return clash(flag, again);
  }
  if (!call.agents.empty() || call.model || call.timeout || call.driver || call.image || call.provider_wait) {
    return clash("a change of agent, model, sandbox or time", again);
  }
  if (call.has("--watch") && (call.budget_usd || call.jobs || call.detach)) return clash("a change to the run", again);
  return {};
}

}  // namespace

Result<int> swarm(const Invocation& call, Console& console) {
  exit_on_interrupt();
  TRY(refuse_flags_that_clash(call, console));
  const auto home = TRY(find_home());
  const auto config = TRY(read_config(home));
  if (call.has("--resume") || call.has("--watch")) {
    MissionClient client(TRY(Controller::join_existing(home.state)), call, console);
    return call.has("--resume") ? client.resume(config) : client.watch();
  }
  wire::Request request;
  auto& spec = *request.mutable_prepare() = TRY(spec_of_mission(call, home, config, console));
  const auto keys = call.has("--dry-run") ? std::vector<ProviderKey>() : TRY(keys_of_entrants(config, spec));
  // Last, so that no box is made or started for a mission that cannot run.
  TRY(add_project(call, home, config, console, spec));
  if (call.has("--dry-run")) {
    preview_mission(spec, console);
    return 0;
  }
  TRY(refuse_keys_in_work(spec, keys));
  TRY(add_machine(call, home, console, spec));
  TRY(add_images(call, home.state, console, spec, {build_outline(spec.project())}));
  return MissionClient(TRY(Controller::join(home.state)), call, console).begin(request, keys);
}

}  // namespace paddock::cli
