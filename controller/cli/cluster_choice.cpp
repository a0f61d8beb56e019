#include "cli/cluster_choice.hpp"

#include <algorithm>

#include "base/ip_address.hpp"
#include "base/text.hpp"
#include "cli/cluster_client.hpp"
#include "cluster/roster.hpp"
#include "pairing/target.hpp"
#include "proto/roster_file.hpp"
#include "reports/cluster_report.hpp"

namespace paddock::cli {

namespace {

bool can_name_a_node(const std::string& name) {
  return pairing::is_plain_name(name, "._-") && name.size() <= 63 && name != "local" && name != relay_name;
}

/// What the user calls the host, unless that is only an address.
std::string default_node_name(const pairing::Target& target, const pairing::Survey& host) {
  const bool is_address = is_ip_address(target.host) || is_loopback(target.host);
  const auto& name = is_address ? host.hostname : target.host;
  return name.substr(0, name.find('.'));
}

Path folder_on_host(std::string_view typed, const pairing::Survey& host) {
  if (typed == "~") typed = "~/";
  const auto folder = (host.home / typed.substr(typed.starts_with("~/") ? 2 : 0)).lexically_normal();
  return folder.has_filename() ? folder : folder.parent_path();
}

}  // namespace

Result<MemberChoice> MemberChoice::read(const Invocation& call, const wire::ClusterStatus& cluster) {
  MemberChoice choice;
  choice.controller_address_ = cluster.settings().address();
  for (const auto& each : members_of(cluster)) {
    if (!reports::is_local(each)) choice.paired_.push_back(each.member());
  }
  TRY(choice.find_earlier(call));
  TRY(pairing::parse_target(choice.target()));
  TRY(choice.read_flags(call));
  return choice;
}

const wire::Member* MemberChoice::named(const std::string& name) const {
  const auto found = std::ranges::find(paired_, name, &wire::Member::name);
  return found == paired_.end() ? nullptr : &*found;
}

Result<> MemberChoice::find_earlier(const Invocation& call) {
  const auto typed = call.value("TARGET").value_or("");
  if (typed == "local")
    return bad_input("`local` is the controller's own node, and needs no pairing", "name another host");
  const auto* by_name = named(typed);
  const auto target = by_name != nullptr ? by_name->ssh_target() : typed;
  auto name = call.has("--relay") ? relay_name : call.value("--name").value_or(by_name != nullptr ? typed : "");
  if (name.empty()) {
    std::vector<std::string> there;
    for (const auto& each : paired_) {
      if (each.ssh_target() == target && each.role() == wire::Member::NODE) there.push_back(each.name());
    }
    if (there.size() > 1) {
      return bad_input(formatted("{} holds several nodes: {}", target, join(there, ", ")), "pair one by its name");
    }
    if (!there.empty()) name = there[0];
  }
  if (const auto* listed = named(name)) earlier_ = member_ = *listed;
  member_.set_name(to_valid_utf8(name));
  member_.set_ssh_target(to_valid_utf8(target));
  if (call.has("--relay")) member_.set_role(wire::Member::RELAY);
  return {};
}

Result<> MemberChoice::read_flags(const Invocation& call) {
  const bool is_relay = member_.role() == wire::Member::RELAY;
  if (const auto name = call.value("--name"); name && !call.has("--relay") && !can_name_a_node(*name)) {
    return bad_input(formatted("{} cannot be a node's name", in_quotes(*name)),
                     "give up to 63 letters, digits, dots, dashes and underscores, but not `local` or `relay`");
  }
  if (is_relay && (call.has("--name") || call.has("--slots"))) {
    return bad_input("--name and --slots are for nodes",
                     "a cluster has one relay, called `relay`, which runs no trials");
  }
  if (const auto typed = call.value("--slots")) {
    const auto slots = parse_unsigned(*typed);
    if (!slots || *slots > max_slots) {
      return bad_input(formatted("--slots: {} is not a number of trials", in_quotes(*typed)),
                       formatted("give from 1 to {}, or 0 for one for each core", max_slots));
    }
    member_.set_slots(static_cast<std::uint32_t>(*slots));
  }
  if (const auto address = call.value("--address")) {
    if (!is_ip_address(*address) && !(is_relay ? pairing::is_plain_name(*address, ".-") : *address == "any")) {
      return bad_input(formatted("--address: {} is not an IP address", in_quotes(*address)),
                       is_relay ? "give the one at which nodes reach the relay, with no port"
                                : "give the one that the node's model traffic comes from, or `any`");
    }
    member_.set_address(*address == "any" ? "" : *address);
  }
  typed_folder_ = call.value("--folder").value_or("");
  if (call.has("--folder") && (typed_folder_.empty() || printable(typed_folder_) != typed_folder_)) {
    return bad_input(formatted("--folder: {} is empty or has a control character", in_quotes(typed_folder_)),
                     "choose another");
  }
  return {};
}

Result<wire::Member> MemberChoice::settle(const pairing::Survey& host, const std::string& cluster_id) {
  if (member_.name().empty()) {
    const auto name = default_node_name(TRY(pairing::parse_target(target())), host);
    if (!can_name_a_node(name))
      return bad_input(formatted("{} cannot be a node's name", in_quotes(name)), "give it one with --name");
    // The same node by another route, or else a clash, which its folder will show.
    if (const auto* listed = named(name)) {
      earlier_ = *listed;
      auto merged = *listed;
      merged.MergeFrom(member_);
      member_ = std::move(merged);
    }
    member_.set_name(name);
  }
  const auto usual = earlier_ ? Path(earlier_->folder()) : host.state_home / ("paddock-" + cluster_id) / member_.name();
  member_.set_folder(typed_folder_.empty() ? usual : folder_on_host(typed_folder_, host));
  if (earlier_ && earlier_->folder() != member_.folder()) {
    return bad_input(
        formatted("{} is paired already, in {} on {}", member_.name(), earlier_->folder(), earlier_->ssh_target()),
        formatted("to move it, first run `paddock cluster remove {}`; to add another node, give --name",
                  member_.name()));
  }
  if (member_.role() == wire::Member::RELAY && member_.address().empty()) {
    // Reached by loopback, it is on the controller's host.
    member_.set_address(is_loopback(host.address) ? controller_address_ : host.address);
    if (!is_ip_address(host.address)) return bad_input("the relay's address is not known", "give it with --address");
  }
  return member_;
}

}  // namespace paddock::cli
