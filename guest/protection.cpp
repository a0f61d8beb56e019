#include "protection.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "glob_reach.hpp"
#include "proto/protection_limit.hpp"

namespace paddock::guest {

namespace {

class ProtectionPlanner {
 public:
  ProtectionPlanner(Workspace& workspace, const wire::Setup& setup, const wire::Collect& request)
      : workspace_(workspace), setup_(setup), editable_(request.editable()) {}

  Result<wire::Protection> run() {
    for (const auto& glob : editable_) TRY(make_if_missing(glob));
    TRY(workspace_.tidy());
    if (setup_.root() != wire::Setup::HOST) {
      add_rule("/tmp", true);
      add_rule(setup_.home(), true);
      pin_way_to(workspace_.path().parent_path());
      if (workspace_.path() != "/") add_rule("/", false);
    }
    const bool is_open = takes_new_files("");
    add_rule(workspace_.path(), is_open);
    TRY(visit("", is_open));
    return std::move(plan_);
  }

 private:
  void add_rule(const Path& path, bool writable) {
    auto& rule = *plan_.add_rules();
    rule.set_path(path);
    rule.set_writable(writable);
  }

  /// Or a workspace inside a scratch folder could be moved aside, and another made in its place.
  void pin_way_to(const Path& folder) {
    if (!is_within(folder.parent_path(), "/tmp") && !is_within(folder.parent_path(), setup_.home())) return;
    pin_way_to(folder.parent_path());
    add_rule(folder, true);
  }

  /// As much of the glob as has no wildcard: nothing could be made there later.
  Result<> make_if_missing(std::string_view glob) {
    const auto names = split(glob, '/');
    Path path;
    for (std::size_t i = 0; i < names.size() && !has_wildcard(names[i]); ++i) {
      if (names[i].empty() || names[i] == ".") continue;
      path /= names[i];
      struct stat status{};
      if (::lstat((workspace_.path() / path).c_str(), &status) != 0) {
        TRY(i + 1 == names.size() ? workspace_.put_placeholder(path)
                                  : workspace_.make_folder(workspace_.path() / path));
      } else if (!S_ISDIR(status.st_mode)) {
        break;
      }
    }
    return {};
  }

  bool takes_new_files(const std::string& folder) const {
    return std::ranges::any_of(editable_, [&](const std::string& glob) {
      return (has_wildcard(glob) || path_matches(glob, folder)) && reach_of(glob, folder) == Reach::entries;
    });
  }

  bool holds_editable(const std::string& folder) const {
    return std::ranges::any_of(editable_, [&](const auto& glob) { return reach_of(glob, folder) != Reach::nothing; });
  }

  Result<> visit(const std::string& folder, bool is_open) {
    const auto names = TRY(list_folder(workspace_.path() / folder));
    for (const auto& name : names) {
      // The node will refuse it.
      if (plan_.rules_size() > max_protection_rules) break;
      const auto path = folder + name;
      const auto full = workspace_.path() / path;
      struct stat status{};
      if (::lstat(full.c_str(), &status) != 0) return system_failure("cannot examine " + path);
      const bool is_a_folder = S_ISDIR(status.st_mode);
      if (full == "/tmp" || full == setup_.home() || (is_a_folder && !workspace_.baseline().is_own_folder(status)))
        continue;
      if (path_matches_any(editable_, path)) {
        if (!is_open && !S_ISLNK(status.st_mode)) add_rule(full, true);
      } else if (is_a_folder && holds_editable(path)) {
        const bool opens = takes_new_files(path);
        // In an open folder it needs a mount even so, or it could be renamed with all that is in it.
        if (is_open || opens) add_rule(full, opens);
        TRY(visit(path + '/', opens));
      } else if (is_open) {
        add_rule(full, false);
      }
    }
    return {};
  }

  Workspace& workspace_;
  const wire::Setup& setup_;
  const google::protobuf::RepeatedPtrField<std::string>& editable_;
  wire::Protection plan_;
};

}  // namespace

Result<wire::Protection> plan_protection(Workspace& workspace, const wire::Setup& setup, const wire::Collect& request) {
  return ProtectionPlanner(workspace, setup, request).run();
}

Result<> check_protection(const wire::Protection& plan) {
  std::map<std::string, bool> writable;
  for (const auto& rule : plan.rules()) writable[rule.path()] = rule.writable();
  for (const auto& [path, may_write] : writable) {
    const auto entry = TRY(open_file(path, O_PATH | O_NOFOLLOW));
    struct statvfs mount{};
    if (::fstatvfs(entry.get(), &mount) != 0 || ((mount.f_flag & ST_RDONLY) == 0) != may_write)
      return failure(in_quotes(path) + " was not protected");
  }
  return {};
}

}  // namespace paddock::guest
