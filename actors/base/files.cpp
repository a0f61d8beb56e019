#include "base/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace paddock {

namespace fs = std::filesystem;

namespace {

Failure about(const Path& path, Error error) {
  error.message = formatted("{}: {}", path.string(), error.message);
  return Failure(std::move(error));
}

}  // namespace

Result<Fd> open_file(const Path& path, int flags, mode_t mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return system_failure(formatted("cannot open {}", path.string()));
  return fd;
}

Result<std::string> read_file(const Path& path, std::size_t max_bytes) {
  const auto fd = TRY(open_file(path, O_RDONLY | O_NONBLOCK));
  struct stat status{};
  if (::fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return about(path, {"not a regular file"});
  if (static_cast<std::size_t>(status.st_size) > max_bytes) {
    return about(path, {formatted("larger than the limit of {}", format_size(max_bytes))});
  }
  auto bytes = read_to_end(fd.get(), max_bytes);
  if (!bytes) return about(path, bytes.error());
  return bytes;
}

Result<> write_file(const Path& path, std::string_view bytes, mode_t mode) {
  const auto fd = TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  if (const auto written = write_all(fd.get(), bytes); !written) return about(path, written.error());
  return {};
}

Result<> replace_file(const Path& path, std::string_view bytes, mode_t mode) {
  const Path draft = path.string() + ".new";
  TRY(write_file(draft, bytes, mode));
  TRY(sync_path(draft));
  TRY(rename_path(draft, path));
  return sync_path(path.has_parent_path() ? path.parent_path() : ".");
}

Result<> sync_path(const Path& path) {
  const auto fd = TRY(open_file(path, O_RDONLY));
  if (::fsync(fd.get()) != 0) return system_failure(formatted("cannot flush {}", path.string()));
  return {};
}

Result<> rename_path(const Path& from, const Path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) {
    return system_failure(formatted("cannot move {} to {}", from.string(), to.string()));
  }
  return {};
}

Result<> make_folders(const Path& path, mode_t mode) {
  if (path.empty() || is_folder(path)) return {};
  TRY(make_folders(path.parent_path(), mode));
  if (::mkdir(path.c_str(), mode) == 0) return {};
  auto refused = system_failure(formatted("cannot make the folder {}", path.string()));
  if (is_folder(path)) return {};
  return refused;
}

Result<std::vector<std::string>> list_folder(const Path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator(); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return failure(formatted("cannot list {}: {}", path.string(), error.message()));
  std::ranges::sort(names);
  return names;
}

Result<> remove_tree(const Path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 && errno == ENOENT) return {};
  if (S_ISDIR(status.st_mode)) {
    ::chmod(path.c_str(), 0700);
    const auto names = TRY(list_folder(path));
    for (const auto& name : names) TRY(remove_tree(path / name));
  }
  if (::remove(path.c_str()) != 0) return system_failure(formatted("cannot remove {}", path.string()));
  return {};
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool path_exists(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

Path resolved(const Path& path) {
  std::error_code error;
  const auto absolute = fs::absolute(path, error);
  auto real = fs::weakly_canonical(absolute, error);
  // In "missing/../link", the link comes into the existing part only once the ".." is gone.
  if (!error && absolute.native().contains("..")) real = fs::weakly_canonical(real, error);
  if (error) real = absolute.lexically_normal();
  return real.has_filename() ? real : real.parent_path();
}

bool is_within(const Path& path, const Path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

Result<Fd> try_lock(const Path& path) {
  auto fd = TRY(open_file(path, O_RDWR | O_CREAT));
  if (::flock(fd.get(), LOCK_EX | LOCK_NB) == 0) return fd;
  if (errno == EWOULDBLOCK) return Fd();
  return system_failure(formatted("cannot lock {}", path.string()));
}

Result<Fd> wait_for_lock(const Path& path) {
  auto fd = TRY(open_file(path, O_RDWR | O_CREAT));
  TRY(wait_for_lock(fd.get(), path));
  return fd;
}

Result<> wait_for_lock(int fd, const Path& name) {
  while (::flock(fd, LOCK_EX) != 0) {
    if (errno != EINTR) return system_failure(formatted("cannot lock {}", printable(name.string())));
  }
  return {};
}

std::optional<Path> under_home(std::string_view written) {
  const auto home = environment_variable("HOME");
  if (!written.starts_with("~/") || !home) return std::nullopt;
  return Path(*home) / written.substr(2);
}

}  // namespace paddock
