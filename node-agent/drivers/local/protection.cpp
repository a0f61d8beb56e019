#include "drivers/local/protection.hpp"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include <set>

#include "base/text.hpp"
#include "drivers/local/bubblewrap.hpp"
#include "drivers/local/in_child.hpp"

namespace paddock::node {

namespace {

Result<> join_mounts_of(pid_t bubblewrap) {
  const auto mounts = TRY(open_mounts_of(bubblewrap));
  const Fd owner(::ioctl(mounts.get(), NS_GET_USERNS));
  if (!owner || ::setns(owner.get(), CLONE_NEWUSER) != 0 || ::setns(mounts.get(), CLONE_NEWNS) != 0)
    return system_failure("cannot enter the sandbox to protect its files");
  return {};
}

/// A path that is mounted on itself can be neither removed nor renamed, and has its own leave to be written.
class RuleMounter {
 public:
  bool apply(const wire::Protection::Rule& rule) {
    const auto& path = rule.path();
    mount_attr change{};
    (rule.writable() ? change.attr_clr : change.attr_set) = MOUNT_ATTR_RDONLY;
    if (path == "/") return ::mount_setattr(AT_FDCWD, "/", 0, &change, sizeof change) == 0;
    const auto tree = copy_of(path);
    mounted_.insert(path + '/');
    return tree && ::mount_setattr(tree.get(), "", AT_EMPTY_PATH, &change, sizeof change) == 0 &&
           ::move_mount(tree.get(), "", AT_FDCWD, path.c_str(), MOVE_MOUNT_F_EMPTY_PATH) == 0;
  }

 private:
  /// To copy from a mount, the kernel looks at each one that is on it. So what lies in a folder that we have covered
  /// is copied from beneath the cover, where ours are not, unless some of ours must come along.
  Fd copy_of(const std::string& path) {
    const auto inside = path + '/';
    const auto next = mounted_.lower_bound(inside);
    if (!origin_ || !inside.starts_with(origin_path_) || (next != mounted_.end() && next->starts_with(inside))) {
      origin_ = Fd(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
      origin_path_ = inside;
    }
    if (!origin_) return {};
    const auto below = path.substr(std::min(origin_path_.size(), path.size()));
    return Fd(::open_tree(origin_.get(), below.c_str(),
                          OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH));
  }

  Fd origin_;
  std::string origin_path_;        ///< With a slash at its end,
  std::set<std::string> mounted_;  ///< as each of these has.
};

}  // namespace

Result<> protect_sandbox(pid_t bubblewrap, const wire::Protection& protection) {
  return in_child([&]() -> Result<> {
    TRY(join_mounts_of(bubblewrap));
    RuleMounter mounter;
    for (const auto& rule : protection.rules()) {
      if (!mounter.apply(rule)) return system_failure("cannot protect " + in_quotes(rule.path()));
    }
    return {};
  });
}

}  // namespace paddock::node
