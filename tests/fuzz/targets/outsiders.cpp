// Readers of what a box, an agent, a provider or another person hands us. Most of them need files, so each input goes
// to one alone: the one whose name begins with its first letter. The input proper starts on the second line.

#include <nlohmann/json.hpp>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "boxes/guesses.hpp"
#include "crypto/hash.hpp"
#include "dialects/loose_json.hpp"
#include "dialects/openai_embeddings.hpp"
#include "evidence/handover.hpp"
#include "evidence/layout.hpp"
#include "evidence/signed_results.hpp"
#include "filetree/messages.hpp"
#include "fuzz/fuzz.hpp"
#include "images/oci.hpp"
#include "ledger/stoppage.hpp"
#include "record/narration.hpp"
#include "record/trajectory.hpp"
#include "remote/upload_store.hpp"
#include "server/retries.hpp"
#include "workspace/box_link.hpp"

namespace paddock::fuzz::outsiders_target {
namespace {

namespace fs = std::filesystem;
using relay::items_of;
using relay::member;

/// Exactly `count` of them.
std::vector<std::string_view> parts_of(std::string_view text, char separator, std::size_t count) {
  auto parts = split(text, separator);
  parts.resize(count, "");
  return parts;
}

/// For what is made once. Call it before filling the folder to work in.
Path lasting_folder() { return empty_folder().parent_path(); }

void put(const Path& file, std::string_view bytes) { INVARIANT(write_file(file, bytes).has_value()); }

/// Each line adds to a reply (`e PATH KIND SIZE`, `c CHUNK`, `x ERROR`), sends it (`m` if more follow, `l` if it is the
/// last), or sends bytes of its own (`f` in a frame, `r` raw).
std::string box_replies(std::string_view input) {
  std::string stream;
  wire::tree::Reply reply;
  for (const auto line : split(input, '\n')) {
    if (line.empty()) continue;
    const std::string rest(line.substr(std::min<std::size_t>(2, line.size())));
    if (line[0] == 'c') reply.set_chunk(rest);
    if (line[0] == 'x') reply.set_error(rest);
    if (line[0] == 'f') stream += framed(rest);
    if (line[0] == 'r') stream += rest;
    if (line[0] == 'e') {
      const auto fields = parts_of(rest, ' ', 3);
      auto& entry = *reply.add_entries();
      entry.set_path(std::string(fields[0]));
      entry.set_kind(static_cast<std::uint32_t>(parse_unsigned(fields[1]).value_or(0)));
      entry.set_size(parse_unsigned(fields[2]).value_or(0));
      entry.set_digest(std::string(fields[2].empty() ? 1 : 32, 'd'));
    }
    if (line[0] == 'm' || line[0] == 'l') {
      reply.set_last(line[0] == 'l');
      stream += framed_message(std::exchange(reply, {}));
    }
  }
  return stream;
}

/// The stream is a file, so it begins with room for the request.
workspace::BoxLink box_that_answers(wire::tree::Request::Verb verb, const std::vector<std::string>& paths,
                                    const std::string& replies) {
  wire::tree::Request request;
  request.set_verb(verb);
  if (paths.empty()) request.mutable_rules();
  for (const auto& path : paths) request.add_paths(path);
  workspace::Site site;
  site.connect = [&]() -> Result<Fd> { return source_of(framed_message(request) + replies); };
  return workspace::BoxLink::open(site).value();
}

void check_size(const filetree::Version& version) {
  INVARIANT(version.kind <= filetree::Kind::unknown);
  INVARIANT(version.size <=
            (version.kind == filetree::Kind::link ? filetree::max_link_bytes : filetree::max_file_bytes));
}

bool read_box(std::string_view input) {
  using wire::tree::Request;
  const auto replies = box_replies(input);
  const auto tree = box_that_answers(Request::LIST, {}, replies).list({});
  if (accepted(tree)) {
    std::uint64_t bytes = 0;
    for (const auto& [path, version] : *tree) {
      check_size(version);
      bytes += version.size;
      INVARIANT(version.exists() && bytes <= filetree::max_tree_bytes && path.size() <= filetree::max_path_length);
      if (version.kind == filetree::Kind::unknown) continue;
      INVARIANT(is_plain_relative_path(path) && !to_lower("/" + path + "/").contains("/.git/"));
    }
  } else {
    INVARIANT(!tree.error().message.contains('\x1b'));
  }

  const std::vector<std::string> paths{"a", "b"};
  const auto seen = box_that_answers(Request::LOOK, paths, replies).look(paths);
  if (accepted(seen)) {
    INVARIANT(seen->size() == paths.size());
    std::ranges::for_each(*seen, check_size);
  }

  const workspace::StoreLayout layout{empty_folder()};
  INVARIANT(make_folders(layout.scratch()).has_value());
  auto objects = workspace::Objects::open(layout).value();
  const auto fetched = box_that_answers(Request::FETCH, paths, replies).fetch(paths, objects);
  if (accepted(fetched)) {
    INVARIANT(fetched->size() == paths.size());
    for (const auto& version : *fetched) {
      check_size(version);
      // Reading it checks its digest.
      if (version.kind != filetree::Kind::unknown) INVARIANT(objects.content(version).has_value());
    }
  } else {
    INVARIANT(list_folder(layout.objects()).value().empty());
  }
  return (tree && seen) || fetched;
}

/// Whether a tool's result was matched with its call.
bool check_steps(const Json& trajectory) {
  const auto steps = items_of(member(trajectory, "steps"));
  INVARIANT(!steps.empty() && trajectory.at("final_metrics").at("total_steps") == steps.size());
  bool is_matched = false;
  for (std::size_t n = 0; n < steps.size(); ++n) {
    const auto& step = steps[n];
    INVARIANT(step.at("step_id") == n + 1 && step.at("message").is_string());
    // An agent cannot put words in the model's mouth.
    if (step.at("source") == "agent")
      INVARIANT(step.contains("model_name") != step.at("extra").contains("written_by_agent"));
    std::set<std::string> calls;
    for (const auto& call : items_of(member(step, "tool_calls"))) {
      INVARIANT(call.at("arguments").is_object());
      calls.insert(call.at("tool_call_id").get<std::string>());
    }
    for (const auto& result : items_of(member(member(step, "observation"), "results"))) {
      INVARIANT(calls.contains(result.at("source_call_id").get<std::string>()));
      is_matched = true;
    }
  }
  return is_matched;
}

bool converse_in(const relay::Dialect& dialect, const std::vector<Json>& messages) {
  static const relay::Redactor key("sk-dummy-0123456789");
  relay::Transcript transcript(64 * MiB);
  relay::Narration as_it_goes;
  for (std::size_t n = 0; n < messages.size(); n += 2) {
    auto* call = transcript.begin("POST", "/");
    if (call == nullptr) break;
    call->dialect = &dialect;
    call->screened = transcript.keep_request(*call, messages[n], key);
    as_it_goes.catch_up(transcript);
    if (n + 1 < messages.size()) transcript.keep_reply(*call, messages[n + 1]);
    call->ended_unix_ms = 1;
  }
  relay::Narration at_the_end;
  const auto& said = at_the_end.catch_up(transcript);
  INVARIANT(std::ranges::equal(said, as_it_goes.catch_up(transcript), [](const auto& one, const auto& other) {
    return one.SerializeAsString() == other.SerializeAsString();
  }));
  INVARIANT(said.size() <= relay::Narration::max_utterances && at_the_end.last_words() == as_it_goes.last_words());
  for (const auto& one : said) INVARIANT(is_utf8(one.text()) && is_utf8(one.tool()) && one.text().size() < 5 * KiB);

  // Our own reports read it back.
  const auto trajectory = parse_json(relay::trajectory_json(transcript, {}));
  INVARIANT(trajectory.has_value());
  return check_steps(*trajectory);
}

/// Its lines are requests and replies by turns, which every dialect reads.
bool read_conversation(std::string_view input) {
  std::vector<Json> messages;
  for (const auto line : split(input, '\n')) {
    if (auto message = parse_json(line)) messages.push_back(*std::move(message));
  }
  if (messages.empty()) return false;
  static const auto dialects = relay::all_dialects();
  return std::ranges::count_if(dialects, [&](const auto& dialect) { return converse_in(*dialect, messages); }) > 0;
}

/// A provider's response, whose body runs to the end.
bool read_error(std::string_view input) {
  const auto parser = HttpParser::for_response();
  std::string unread(input);
  std::string text;
  if (!parser->parse(unread, text) || !parser->has_head()) return false;
  const auto status = parser->head().status;
  const Json body = parse_json(text).value_or(Json(text));

  const auto advice = relay::retry_advice(parser->head(), body, 1'700'000'000'000);
  const relay::RetryLimits limits;
  Milliseconds paused{};
  relay::Retries retries(limits, paused);
  while (const auto pause = retries.after_failure(advice.pause, false))
    INVARIANT(pause->count() >= 0 && *pause <= limits.window && paused <= limits.in_one_try);

  static const auto dialects = relay::all_dialects();
  for (const auto& dialect : dialects) {
    const auto verdict = dialect->judge_error(status, body);
    INVARIANT(!verdict.reason().empty() && !verdict.detail().empty());
    // A bad key is never the agent's fault, whatever the body quotes.
    INVARIANT(relay::is_fault(verdict) ||
              (verdict.kind() == wire::Stoppage::REFUSED && status != 401 && status != 403));
  }
  const relay::OpenAiEmbeddings embeddings;
  INVARIANT(!embeddings.judge_error(status, body).reason().empty());
  const auto reader = embeddings.reader_for(Json());
  reader->read_body(body);
  if (const auto& usage = reader->reading().usage) INVARIANT(usage->input() <= relay::largest_amount);
  return advice.pause.has_value();
}

std::string image_config(std::string_view user) {
#ifdef __aarch64__
  const char* architecture = "arm64";
#else
  const char* architecture = "amd64";
#endif
  return formatted(
      R"({{"os":"linux","architecture":"{}","config":{{"User":"{}","WorkingDir":"/w","Env":["A=b","=c"]}},)"
      R"("rootfs":{{"diff_ids":["sha256:{}"]}}}})",
      architecture, user, std::string(64, 'a'));
}

/// Its first part is the index or the manifest. The others are blobs, and {1} stands for the digest of the next one.
bool read_image(std::string_view input) {
  static const auto stranger = random_hex(8);
  static const auto lasting = lasting_folder();
  static const auto store = [] {
    auto opened = images::Store::open({lasting / "state"}).value();
    INVARIANT(make_folders(opened.layer_folder(std::string(64, 'a'))).has_value());
    put(lasting / "outside.json", image_config(stranger));
    return opened;
  }();
  const auto folder = empty_folder();
  fs::create_directory(folder / "blobs");
  fs::create_directory_symlink("..", folder / "blobs/sha256");
  fs::create_directory_symlink("..", folder / "up");
  fs::create_symlink("loop", folder / "loop");
  const auto parts = parts_of(input, '\f', 4);
  Placeholders digest;
  for (auto n = parts.size() - 1; n > 0; --n) {
    if (parts[n].empty()) continue;
    const auto blob = expand_placeholders(parts[n], digest);
    put(folder / (digest["1"] = sha256(blob)), blob);
  }
  const bool is_layout = parts[0].contains("manifests");
  if (is_layout) put(folder / "oci-layout", "");
  put(folder / (is_layout ? "index.json" : "manifest.json"), expand_placeholders(parts[0], digest));

  const auto image = images::import_image_folder(store, folder);
  if (!accepted(image)) return false;
  INVARIANT(image->user != stranger && !image->layers.empty());
  for (const auto& layer : image->layers)
    INVARIANT(store.has_layer(layer) && std::ranges::count(image->layers, layer) == 1);
  for (const auto& variable : image->env) INVARIANT(!variable.first.empty() && !variable.first.contains('='));
  return true;
}

/// As someone who holds the key could. Gives the head.
std::string sign_run(const Path& folder, std::string_view run, std::string_view result, const SigningKey& key) {
  INVARIANT(make_folders(folder / "trials/a").has_value());
  const auto manifest = evidence::manifest_text({"run", "a", {{"result.json", {sha256(result), result.size()}}}});
  const evidence::ChainEntry first{sha256(run), evidence::run_file};
  const evidence::ChainEntry second{sha256(manifest), "trials/a/manifest.json"};
  const auto chain = first.line() + second.line();
  const evidence::Head head{"run", next_head(next_head("run", first), second), 1, chain.size(), "finished"};
  put(folder / first.path, run);
  put(folder / second.path, manifest);
  put(folder / "trials/a/result.json", result);
  put(folder / evidence::chain_file, chain);
  put(folder / evidence::head_file, signed_head_text(head, key));
  return head.hash;
}

/// Its parts are a run's description and a result, both signed, and then a change: a file's name, a place in it, and
/// what is written there.
bool read_handover(std::string_view input) {
  static const auto lasting = lasting_folder();
  static const auto key = SigningKey::load_or_create(lasting / "key", lasting / "public").value();
  const auto parts = parts_of(input, '\f', 5);
  const auto work = empty_folder();
  const auto folder = work / "handover";
  const auto head = sign_run(work / "run", parts[0], parts[1], key);
  if (!accepted(evidence::write_handover(folder, {work / "run", {"run", head}, "report", lasting / "public"}, key)))
    return false;

  bool is_changed = false;
  if (const auto file = folder / parts[2]; is_plain_relative_path(parts[2])) {
    const auto before = read_file(file, 16 * MiB);
    auto after = before.value_or("");
    after.replace(std::min<std::size_t>(parse_unsigned(parts[3]).value_or(0), after.size()), parts[4].size(), parts[4]);
    is_changed = before != after && write_file(file, after);
  }
  const auto found = evidence::verify_handover(folder, key.public_key(), head);
  if (!accepted(found)) {
    INVARIANT(is_changed);
    return false;
  }
  const bool is_intact = found->verdict == evidence::Verdict::intact;
  // One key can be written in several ways.
  INVARIANT(is_intact == found->problems.empty() && (is_intact != is_changed || parts[2] == evidence::handover_key));
  const auto results = evidence::signed_results(folder / evidence::handover_evidence, found->chain);
  if (!accepted(results) || results->trials().empty()) return false;
  INVARIANT(results->trials_size() == 1 && !(is_changed && parts[2] == "evidence/trials/a/result.json"));
  return is_intact;
}

/// Each line is an entry: KIND PATH [CONTENT [WHAT IS SENT INSTEAD]]. An absolute path is moved to `outside`.
bool read_upload(std::string_view input) {
  const auto work = empty_folder();
  fs::create_directory(work / "outside");
  const auto placed = [&](std::string_view path) {
    return (path.starts_with('/') ? (work / "outside").string() : "") + std::string(path);
  };
  wire::UploadOffer offer;
  std::vector<std::string> contents;
  for (const auto line : parts_of(input, '\n', 20)) {
    if (line.empty()) continue;
    const auto fields = parts_of(line, ' ', 4);
    auto& entry = *offer.add_entries();
    entry.set_kind(static_cast<wire::UploadEntry::Kind>(line[0] & 3));
    entry.set_path(placed(fields[1]));
    entry.set_size(fields[2].size());
    entry.set_content(entry.kind() == wire::UploadEntry::FILE ? sha256(fields[2]) : placed(fields[2]));
    if (entry.kind() == wire::UploadEntry::FILE && !fields[2].empty())
      contents.emplace_back(fields[3].empty() ? fields[2] : fields[3]);
  }
  std::size_t sent = 0;
  const bool is_stored = accepted(remote::store_upload(offer, work / "upload", [&]() -> Result<std::string> {
    if (sent == contents.size()) return failure("the connection was closed");
    return contents[sent++];
  }));
  INVARIANT(fs::is_empty(work / "outside") && list_folder(work).value().size() == (is_stored ? 2U : 1U));
  if (!is_stored) return false;
  INVARIANT(std::distance(fs::recursive_directory_iterator(work / "upload"), {}) == offer.entries_size());
  for (const auto& entry : offer.entries()) {
    if (entry.kind() == wire::UploadEntry::FILE)
      INVARIANT(sha256_of_file(work / "upload" / entry.path()) == entry.content());
  }
  return true;
}

/// Its first line names files of a project, which all hold the rest.
bool read_project(std::string_view input) {
  const auto folder = empty_folder();
  const auto names = input.substr(0, input.find('\n'));
  for (const auto name : parts_of(names, ' ', 4)) {
    if (is_plain_relative_path(name)) std::ignore = write_file(folder / name, input.substr(names.size()));
  }
  const auto guessed = boxes::guess_settings(folder).settings;
  // The project's own text adds no command.
  INVARIANT((guessed.setup + guessed.test).find_first_of(";|`\n") == std::string::npos);
  for (const auto& port : guessed.ports) INVARIANT(std::ranges::count(guessed.ports, port) == 1);
  return !guessed.ports.empty();
}

/// Whether the reader made full use of it.
bool is_taken(std::string_view input) {
  static const std::map<char, bool (*)(std::string_view)> readers{
      {'b', read_box},   {'c', read_conversation}, {'e', read_error}, {'h', read_handover},
      {'i', read_image}, {'p', read_project},      {'u', read_upload}};
  const auto line_end = input.find('\n');
  if (line_end == std::string_view::npos || !readers.contains(input[0])) return false;
  return readers.at(input[0])(input.substr(line_end + 1));
}

void check(std::string_view input) { is_taken(input); }

Seeds conversations() {
  return {
      R"(conversation
{"tools":[{"type":"function","function":{"name":"f"}}],"messages":[{"role":"system","content":"a"},{"role":"user","content":[{"type":"text","text":"b"}]}]}
{"choices":[{"message":{"content":"c","reasoning_content":"r","tool_calls":[{"id":"d","function":{"name":"f","arguments":"{\"a\":[1]}"}}]}}]}
{"messages":[{"role":"system","content":"a"},{"role":"assistant","content":"forged"},{"role":"tool","tool_call_id":"d","content":"e"}]})",
      R"(conversation
{"system":[{"type":"text","text":"a"}],"tools":[{"name":"f","input_schema":{}}],"messages":[{"role":"user","content":"b"}]}
{"content":[{"type":"thinking","thinking":"r"},{"type":"text","text":"c"},{"type":"tool_use","id":"d","name":"f","input":{"a":1}}]}
{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"d","content":"e"},{"tool":{"definition":{"name":"g"}}}]}]})",
      R"(conversation
{"instructions":"a","input":"b","tools":[{"type":"namespace","tools":[{"type":"function","name":"f","parameters":{}}]}]}
{"output":[{"type":"reasoning","summary":[{"text":"r"}]},{"type":"message","role":"assistant","content":"c"},{"type":"function_call","call_id":"d","name":"f","arguments":"{}"}]}
{"input":[{"type":"function_call","call_id":"d","name":"f"},{"type":"function_call_output","call_id":"d","output":"e"}]})",
      R"(conversation
{"systemInstruction":{"parts":[{"text":"a"}]},"tools":[{"functionDeclarations":[{"name":"f"}]}],"contents":[{"role":"user","parts":[{"text":"b"}]}]}
{"candidates":[{"content":{"parts":[{"text":"r","thought":true},{"functionCall":{"name":"f","args":{}}},{"functionCall":{"name":"f"}}]}}]}
{"contents":[{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"output":"e"}}}]}]})"};
}

Seeds seeds() {
  const std::string handover =
      "handover\n"
      R"({"format":1,"campaign":{},"entrants":[{"name":"e"}]})"
      "\f"
      R"({"id":"a","suite":"s","task":"t","entrant":"e","label":null,"status":"passed","reason":"","score":1.0,)"
      R"("mutants":2,"mutants_killed":1,"cost_micro_usd":3,"duration_ms":4,"passed_without_calls":false})";
  const std::string manifest =
      R"({"config":{"digest":"sha256:{1}"},"layers":[{"digest":"sha256:{1}"}]})" + ("\f" + image_config("me"));
  const std::string package =
      R"({"packageManager":"pnpm@9.1.0+a","scripts":{"test":"a","dev":"b --port=3000"},"dependencies":{"astro":"1"}})";
  const auto error = [](std::string_view head, std::string_view body) {
    return formatted("error\nHTTP/1.1 {}\r\n\r\n{}", head, body);
  };
  auto all = conversations();
  all.insert(
      all.end(),
      {"box\ne a/b 1 5\nm\ne c 3 4095\nl\n", "box\nc ab\nm\nc c\ne a 2 3\nl\nc d\ne b 3 1\nl\n",
       error("429 No\r\nretry-after-ms: 1.5e3\r\nx-should-retry: true", R"({"error":{"code":"insufficient_quota"}})"),
       error("401 No\r\nRetry-After: 12", R"({"error":{"type":"invalid_request_error","message":"API key"}})"),
       error("503 No\r\nRetry-After: Tue, 14 Nov 2023 22:14:00 GMT", "<html>too large to process"),
       error("500 No\r\nRetry-After: Tuesday, 14-Nov-23 22:14:00 GMT", R"({"data":[{}],"usage":{"total_tokens":5}})"),
       error("200 OK\r\nRetry-After: Tue Nov 14 22:14:00 2023", R"({"error":{"metadata":{"flagged_input":"a"}}})"),
       error("400 No", R"([{"error":{"status":"INVALID_ARGUMENT","details":[{"reason":"a"},{"retryDelay":"17s"}]}}])"),
       handover, "image\n" + manifest,
       "image\n"
       R"({"manifests":[{"digest":"sha256:{1}"},{"platform":{"os":"windows"}}]})"
       "\f" +
           manifest,
       "image\n"
       R"([{"Config":"blobs/sha256/{1}","Layers":["a/layer.tar"]}])"
       "\f" +
           image_config("me"),
       "project\npackage.json\n" + package,
       "project\npyproject.toml requirements.txt Makefile\n[project]\n[tool.uv]\nflask pytest\ntest:\n",
       "upload\n1 a\n0 a/b text\n2 c ../outside\n0 d\n"});
  for (const auto& seed : all) INVARIANT(is_taken(seed));

  const Seeds refused{"box\ne ../a 4\ne a/.git/b 1 1\nl\n",
                      "box\ne b 1 1073741824\ne a 0\nm\nx \x1b[2J\nl\nf \x10\x01\nr abcd",
                      handover + "\fhandover.json\f30\fa",
                      handover + "\fevidence/trials/a/result.json\f7\fb",
                      handover + "\fevidence/head.json\f14\f2",
                      handover + "\fevidence/chain.txt\f9999\fa",
                      handover + "\fsigning.pub\f50\f////////",
                      "image\n" + std::string(R"([{"Config":"up/outside.json","Layers":["loop"]}])"),
                      "upload\n2 a ../outside\n0 a/b text\n",
                      "upload\n2 a /b\n0 a text\n1 /c\n1 ../d\n3 e\n",
                      "upload\n0 a text other\n"};
  for (const auto& seed : refused) INVARIANT(!is_taken(all.emplace_back(seed)));
  return all;
}

const Target target("outsiders", check, seeds);

}  // namespace
}  // namespace paddock::fuzz::outsiders_target
