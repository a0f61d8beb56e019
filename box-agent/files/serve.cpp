#include "files/serve.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

#include "base/frames.hpp"
#include "base/process.hpp"
#include "base/sandbox_layout.hpp"
#include "base/text.hpp"
#include "files/repository.hpp"
#include "filetree/messages.hpp"
#include "filetree/scan.hpp"

namespace paddock::box_files {

namespace {

using filetree::Outcome;
using wire::tree::Reply;
using wire::tree::Request;

Result<> send_reply(const Reply& reply) { return write_all(STDOUT_FILENO, framed_message(reply)); }

Result<> send_last(Reply& reply) {
  reply.set_last(true);
  return send_reply(reply);
}

Result<> add_to_batch(Reply& batch, const std::string& path, const filetree::Version& version) {
  filetree::fill_entry(*batch.add_entries(), path, version);
  if (static_cast<std::size_t>(batch.entries_size()) < filetree::entries_per_reply) return {};
  TRY(send_reply(batch));
  batch.Clear();
  return {};
}

std::optional<Path> find_rsync() {
  return find_program("rsync", environment_variable("PATH").value_or(sandbox::search_path));
}

class FileServer {
 public:
  FileServer(Path workspace, const Path& own_folder)
      : workspace_(std::move(workspace)), own_folder_(own_folder), staging_(own_folder / "incoming") {}

  Result<> answer(const Request& request) {
    if (request.verb() == Request::STAGE) {
      if (staged_) staged_ = stage(request);
      return {};
    }
    std::ignore = make_folders(own_folder_);
    if (request.rules().unlock() && ::access(workspace_.c_str(), R_OK | W_OK | X_OK) != 0) {
      ::chmod(workspace_.c_str(), 0755);
    }
    const auto root = TRY(filetree::Folder::open(workspace_));
    switch (request.verb()) {
      case Request::LIST:
        return list(root, request);
      case Request::LOOK:
        return look(root, request);
      case Request::FETCH:
        return fetch(root, request);
      case Request::BEGIN:
        return begin();
      case Request::RSYNC:
        return become_rsync();
      case Request::APPLY:
        return apply(root, request);
      case Request::STAMP:
        return stamp(request);
      default:
        return failure("this paddock-box is older than the paddock that calls it; stop the box and start it again");
    }
  }

 private:
  Result<> list(const filetree::Folder& root, const Request& request) const {
    auto found = TRY(filetree::scan(root, request.rules(), own_folder_ / "digests"));
    for (const auto& left : found.left_out) {
      if (left.reason >= filetree::Reason::too_large)
        found.files.emplace(left.path, filetree::Version{filetree::Kind::unknown});
    }
    Reply batch;
    for (const auto& [path, version] : found.files) TRY(add_to_batch(batch, path, version));
    return send_last(batch);
  }

  static Result<> look(const filetree::Folder& root, const Request& request) {
    Reply batch;
    for (const auto& path : request.paths()) {
      const auto version = TRY(root.read(path));
      TRY(add_to_batch(batch, path, version));
    }
    return send_last(batch);
  }

  static Result<> fetch(const filetree::Folder& root, const Request& request) {
    for (const auto& path : request.paths()) {
      Reply reply;
      const auto version = TRY(root.read(path, [&](std::string_view part) -> Result<> {
        if (!reply.chunk().empty()) TRY(send_reply(reply));
        reply.set_chunk(part.data(), part.size());
        return {};
      }));
      filetree::fill_entry(*reply.add_entries(), path, version);
      TRY(send_last(reply));
    }
    return {};
  }

  Result<> begin() {
    staged_ = {};
    TRY(remove_tree(staging_));
    TRY(make_folders(staging_));
    Reply reply;
    reply.set_has_rsync(find_rsync().has_value());
    return send_last(reply);
  }

  Result<> stage(const Request& request) const {
    if (request.paths_size() != 1 || !filetree::is_safe_path(request.paths(0))) return failure("a malformed request");
    const auto path = staging_ / request.paths(0);
    TRY(make_folders(path.parent_path()));
    return write_all(TRY(open_file(path, O_WRONLY | O_CREAT | O_APPEND)).get(), request.chunk());
  }

  Result<> become_rsync() const {
    const auto rsync = find_rsync();
    if (!rsync || ::chdir(staging_.c_str()) != 0) return failure("rsync cannot be started");
    Reply ready;
    TRY(send_last(ready));
    std::string line;
    for (char letter = 0; ::read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';) line += letter;
    // The files that are there already serve as the basis, so that only differences travel.
    std::vector<std::string> arguments{"rsync", "--server", "--copy-dest=" + workspace_.string()};
    for (const auto word : words(line)) {
      if (word != "--server") arguments.emplace_back(word);
    }
    std::vector<char*> argv(arguments.size() + 1);
    std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });
    ::execv(rsync->c_str(), argv.data());
    ::_exit(127);
  }

  /// In place, so that a box whose disk is full can still be pulled from.
  Result<> keep_stamp(const std::string& stamp) const {
    if (stamp.empty()) return {};
    const auto file = TRY(open_file(own_folder_ / "stamp", O_WRONLY | O_CREAT));
    TRY(write_all(file.get(), stamp));
    if (::ftruncate(file.get(), std::ssize(stamp)) != 0) return system_failure("cannot write the stamp");
    return {};
  }

  Result<> stamp(const Request& request) const {
    TRY(keep_stamp(request.stamp()));
    Reply reply;
    reply.set_stamp(read_file(own_folder_ / "stamp", KiB).value_or(""));
    return send_last(reply);
  }

  Result<> apply(const filetree::Folder& root, const Request& request) const {
    TRY(Result<>(staged_));
    Reply reply;
    std::vector<std::string> settled;
    for (const auto& folder : request.stale_folders()) root.remove_if_empty(folder);
    for (const auto& edit : request.edits()) {
      const auto change = filetree::change_in(edit);
      const auto staged = staging_ / change.path;
      const auto content = change.after.exists() ? TRY(open_file(staged, O_RDONLY)) : Fd();
      const auto outcome = TRY(root.apply(change, content.get()));
      // Small ones wait for the end: some file systems are slow to make files between removals.
      if (change.after.size > MiB) ::unlink(staged.c_str());
      reply.mutable_outcomes()->push_back(static_cast<char>(outcome));
      if (outcome == Outcome::done || outcome == Outcome::already) settled.push_back(change.path);
    }
    for (const auto& folder : request.empty_folders()) root.make_folder(folder);
    std::ignore = remove_tree(staging_);
    TRY(keep_stamp(request.stamp()));
    if ((request.commit() && !settled.empty()) || !has_repository(workspace_)) {
      const auto committed = commit_paths(workspace_, own_folder_, settled);
      if (!committed) reply.set_note(shortened(committed.error().message, 300));
    }
    return send_last(reply);
  }

  Path workspace_, own_folder_, staging_;
  Result<> staged_;
};

}  // namespace

int serve(const Path& workspace, const Path& own_folder) {
  // A git that stops reading must not end this too.
  std::signal(SIGPIPE, SIG_IGN);
  FileServer server(workspace, own_folder);
  FrameReader reader(filetree::max_request_bytes);
  while (const auto request = receive_message<Request>(STDIN_FILENO, reader)) {
    const auto answered = server.answer(*request);
    if (answered) continue;
    Reply reply;
    reply.set_error(answered.error().message + (answered.error().hint.empty() ? "" : "; " + answered.error().hint));
    if (!send_last(reply)) return 1;
  }
  return 0;
}

int serve() {
  // Not in .cache, which people and agents clear at will: the stamp has to last.
  const Path home = environment_variable("HOME").value_or(sandbox::home);
  return serve(sandbox::workspace, home / ".local/state/paddock-box");
}

}  // namespace paddock::box_files
