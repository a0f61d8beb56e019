#include "files/repository.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "base/process.hpp"
#include "base/sandbox_layout.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace paddock::box_files {

namespace {

constexpr std::size_t max_output_bytes = 256 * MiB;
constexpr std::size_t most_packed_file_bytes = MiB;

class BoxGit {
 public:
  BoxGit(Path program, Path workspace, const Path& own_folder)
      : program_(std::move(program)),
        workspace_(std::move(workspace)),
        input_(own_folder / "git-input"),
        errors_(own_folder / "git-errors") {}

  /// Gives the line that it prints.
  Result<std::string> run(const std::vector<std::string>& arguments, std::string_view input = {},
                          const Path& index = {}) const {
    const auto output = TRY(output_of(arguments, input, index));
    return std::string(trim(output));
  }

  Result<std::string> output_of(const std::vector<std::string>& arguments, std::string_view input = {},
                                const Path& index = {}) const {
    TRY(write_file(input_, input));
    const auto in = TRY(open_file(input_, O_RDONLY));
    const auto errors = TRY(open_file(errors_, O_WRONLY | O_CREAT | O_TRUNC));
    auto git = program(arguments, {in.get(), -1, errors.get()});
    if (!index.empty()) git.environment->push_back("GIT_INDEX_FILE=" + index.string());
    if (auto ran = TRY(capture_output(git, max_output_bytes)); ran.status == 0) return std::move(ran.output);
    return failure(formatted("git {}: {}", arguments.front(), trim(read_file(errors_, MiB).value_or("it failed"))));
  }

  Program program(const std::vector<std::string>& arguments, std::vector<int> descriptors) const {
    Program git{.argv = {program_, "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c",
                         "user.name=paddock", "-c", "user.email=paddock@localhost", "-c", "init.defaultBranch=main"},
                .environment = std::vector<std::string>{"GIT_DIR=.git", "LC_ALL=C"},
                .folder = workspace_,
                .descriptors = std::move(descriptors)};
    git.argv.insert(git.argv.end(), arguments.begin(), arguments.end());
    return git;
  }

 private:
  Path program_, workspace_, input_, errors_;
};

Result<> start_repository(const BoxGit& git, const Path& workspace) {
  TRY(git.run({"init", "--quiet", "--template="}));
  TRY(git.run({"config", "user.name", "Agent"}));
  TRY(git.run({"config", "user.email", "agent@localhost"}));
  TRY(make_folders(workspace / ".git/info", 0755));
  return write_file(workspace / ".git/info/exclude", "node_modules\n.venv\n__pycache__/\n", 0644);
}

/// Puts the small files that `git add` is about to take into one pack. It would write each to a file of its own, and
/// its own way to a pack, `core.bigFileThreshold`, compares each object with all before it.
Result<> pack_small_files(const BoxGit& git, const Path& workspace) {
  const auto listed = TRY(git.output_of({"ls-files", "--others", "--exclude-standard", "-z"}));
  auto pipe = TRY(make_pipe());
  const auto packer = TRY(start_program(git.program({"fast-import", "--depth=0"}, {pipe.reader.get(), -1, -1})));
  pipe.reader.reset();
  for (const auto path : split(listed, '\0')) {
    if (std::error_code ignored; is_symlink(workspace / path, ignored)) continue;
    const auto content = read_file(workspace / path, most_packed_file_bytes);
    if (content && !write_all(pipe.writer.get(), formatted("blob\ndata {}\n{}\n", content->size(), *content))) break;
  }
  pipe.writer.reset();
  wait_for_exit(packer);
  return {};
}

/// Not by `git commit`, which would read every file to refresh a new index.
Result<> commit_index(const BoxGit& git, const Path& index) {
  const auto tree = TRY(git.run({"write-tree"}, {}, index));
  const auto last = git.run({"rev-parse", "--verify", "HEAD^{tree}"});
  if (last && *last == tree) return {};
  std::vector<std::string> commit{"commit-tree", tree, "-m", "Sync from the host"};
  if (last) commit.insert(commit.end(), {"-p", "HEAD"});
  const auto id = TRY(git.run(commit));
  TRY(git.run({"update-ref", "HEAD", id}));
  return {};
}

}  // namespace

bool has_repository(const Path& workspace) { return path_exists(workspace / ".git/HEAD"); }

Result<> commit_paths(const Path& workspace, const Path& own_folder, const std::vector<std::string>& paths) {
  const auto program = find_program("git", environment_variable("PATH").value_or(sandbox::search_path));
  if (!program) return failure("its image has no git");
  const BoxGit git(*program, workspace, own_folder);
  std::string listed;
  for (const auto& path : paths) listed.append(path).push_back('\0');
  const std::vector<std::string> add{"update-index", "--add", "--remove", "--replace", "-z", "--stdin"};
  if (!has_repository(workspace)) {
    TRY(start_repository(git, workspace));
    // It only saves time and room.
    std::ignore = pack_small_files(git, workspace);
    TRY(git.run({"add", "--all"}));
    TRY(git.run(add, listed));
    return commit_index(git, {});
  }
  const auto index = own_folder / "git-index";
  ::unlink((index.string() + ".lock").c_str());
  // With no commit yet, the index starts empty.
  if (!git.run({"read-tree", "HEAD"}, {}, index)) ::unlink(index.c_str());
  TRY(git.run(add, listed, index));
  TRY(commit_index(git, index));
  TRY(git.run(add, listed));
  return {};
}

}  // namespace paddock::box_files
