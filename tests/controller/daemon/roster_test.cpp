#include "cluster/roster.hpp"

#include "crypto/certificates.hpp"
#include "support/testing.hpp"

using namespace paddock;
using namespace paddock::testing;

namespace {

struct NewCluster {
  NewCluster() {
    wire::ClusterSettings settings;
    settings.set_address("controller.lan");
    must(apply_settings(roster, settings));
  }

  TlsIdentity identity(const std::string& host) const {
    const StateFolder state{scratch.path() / host};
    must(make_folders(state.root, 0700));
    return identity_of(state, "node");
  }

  wire::Member member(const std::string& name, const std::string& host) const {
    wire::Member made;
    made.set_name(name);
    made.set_ssh_target(host);
    made.set_public_key(must(ensure_key(identity(host))));
    return made;
  }

  std::string refusal_of(const std::function<void(wire::ClusterSettings&)>& change) {
    wire::ClusterSettings settings;
    change(settings);
    const auto before = roster.SerializeAsString();
    auto text = refusal(apply_settings(roster, settings));
    BOOST_TEST(roster.SerializeAsString() == before);
    return text;
  }

  Scratch scratch;
  wire::Roster roster;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(rosters, NewCluster)

BOOST_AUTO_TEST_CASE(settings_that_are_left_out_keep_their_values) {
  const auto before = roster;
  wire::ClusterSettings settings;
  settings.set_lease_ms(60'000);
  must(apply_settings(roster, settings));
  BOOST_TEST(roster.settings().address() == "controller.lan");
  BOOST_TEST(lease_of(roster).count() == 60'000);
  BOOST_TEST(disturbs_runs(before, roster));
}

BOOST_AUTO_TEST_CASE(bad_settings_are_refused_and_change_nothing) {
  CHECK_CONTAINS(refusal_of([](auto& s) { s.set_address("0.0.0.0"); }), "not a host's name");
  CHECK_CONTAINS(refusal_of([](auto& s) { s.set_address("host; reboot"); }), "not a host's name");
  CHECK_CONTAINS(refusal_of([](auto& s) { s.set_listen("localhost"); }), "--listen");
  CHECK_CONTAINS(refusal_of([](auto& s) { s.set_port(65'536); }), "no port 65536");
  CHECK_CONTAINS(refusal_of([](auto& s) { s.set_metrics_port(7480); }), "named twice");
  CHECK_CONTAINS(refusal_of([](auto& s) { s.set_lease_ms(4999); }), "--lease");
}

BOOST_AUTO_TEST_CASE(a_full_cluster_takes_no_new_member) {
  while (roster.members_size() < max_members - 1) roster.add_members();
  must(enrol(roster, member("last", "host-a")));
  CHECK_CONTAINS(refusal(enrol(roster, member("extra", "host-b"))), "limit of 4096 members");
  must(enrol(roster, member("last", "host-a")));
  BOOST_TEST(roster.members_size() == max_members);
}

BOOST_AUTO_TEST_CASE(a_name_and_a_key_each_belong_to_one_member) {
  must(enrol(roster, member("a", "host-a")));
  CHECK_CONTAINS(refusal(enrol(roster, member("a", "host-b"))), "cluster remove a");
  CHECK_CONTAINS(refusal(enrol(roster, member("b", "host-a"))), "paired already, as `a`");
  for (const auto* name : {"local", "relay", "", "../up", "-flag"}) {
    CHECK_CONTAINS(refusal(enrol(roster, member(name, "host-b"))), "cannot be a node's name");
  }
  BOOST_TEST(roster.members_size() == 1);
}

BOOST_AUTO_TEST_CASE(pairing_again_keeps_a_node_drained) {
  const auto before = roster;
  must(enrol(roster, member("a", "host-a")));
  wire::Drain drain;
  drain.set_name("a");
  must(set_draining(roster, drain));
  BOOST_TEST(must(enrol(roster, member("a", "host-a"))).draining());
  BOOST_TEST(memberships(roster).size() == 1U);
  BOOST_TEST(!disturbs_runs(before, roster));
}

BOOST_AUTO_TEST_CASE(only_a_listed_member_is_removed) {
  must(enrol(roster, member("alpha", "host-a")));
  CHECK_CONTAINS(refusal(strike_off(roster, "alpah")), "did you mean `alpha`");
  CHECK_CONTAINS(refusal(strike_off(roster, "local")), "drain local");
  must(strike_off(roster, "alpha"));
  BOOST_TEST(find_member(roster, "alpha") == nullptr);
}

BOOST_AUTO_TEST_CASE(a_member_takes_only_a_certificate_for_its_own_key_from_the_authority_beside_it) {
  const StateFolder controller{scratch.path() / "controller"};
  must(make_folders(controller.root, 0700));
  must(ensure_certificates(controller));
  const auto key = member("a", "host-a").public_key();
  must(ensure_key(identity("host-b")));
  const auto first = must(issue_certificate(controller, "a", key));
  BOOST_TEST(!install_certificates(identity("host-b"), first).has_value());
  must(install_certificates(identity("host-a"), first));

  must(replace_authority(controller));
  const auto second = must(issue_certificate(controller, "a", key));
  BOOST_TEST(!install_certificates(identity("host-a"), {second.authority, first.own}).has_value());
  must(install_certificates(identity("host-a"), second));
  BOOST_TEST(must(fingerprint_of_file(identity("host-a").certificate)) == must(fingerprint_of_key(key)));
}

BOOST_AUTO_TEST_SUITE_END()
