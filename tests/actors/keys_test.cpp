#include <sys/stat.h>

#include "base/unix_socket.hpp"
#include "crypto/certificates.hpp"
#include "crypto/hash.hpp"
#include "crypto/signing.hpp"
#include "support/testing.hpp"

namespace paddock::testing {

BOOST_AUTO_TEST_CASE(hashes_and_encodings_match_their_published_vectors) {
  BOOST_TEST(sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  BOOST_TEST(to_base64("fooba") == "Zm9vYmE=");
  BOOST_TEST(from_base64("Zm9vYg==").value() == "foob");
  BOOST_TEST(from_hex("00ff").value() == std::string("\0\xff", 2));
}

BOOST_FIXTURE_TEST_CASE(a_signature_holds_only_for_its_key_purpose_and_message, Scratch) {
  const auto key = must(SigningKey::load_or_create(path() / "a.key", path() / "a.pub"));
  const auto other = must(SigningKey::load_or_create(path() / "b.key", path() / "b.pub"));
  const auto checker = must(PublicKey::load(path() / "a.pub"));
  BOOST_TEST(checker.verifies("grant", "text", key.sign("grant", "text")));
  BOOST_TEST(!checker.verifies("evidence", "text", key.sign("grant", "text")));
  BOOST_TEST(!checker.verifies("grant", "texts", key.sign("grant", "text")));
  BOOST_TEST(!checker.verifies("grant", "text", other.sign("grant", "text")));
  BOOST_TEST(!checker.verifies("grant", "text", ""));
}

BOOST_FIXTURE_TEST_CASE(a_lost_signing_key_is_not_replaced_in_silence, Scratch) {
  must(SigningKey::load_or_create(path() / "a.key", path() / "a.pub"));
  must(remove_tree(path() / "a.key"));
  CHECK_CONTAINS(refusal(SigningKey::load_or_create(path() / "a.key", path() / "a.pub")), "a.key is missing");
}

BOOST_FIXTURE_TEST_CASE(certificates_are_made_once_and_again_only_if_one_is_lost, Scratch) {
  const StateFolder state{path()};
  const auto node = identity_of(state, "node");
  const auto fingerprint = [&] {
    must(ensure_certificates(state));
    return must(fingerprint_of_file(node.authority));
  };
  const auto first = fingerprint();
  BOOST_TEST(fingerprint() == first);
  must(remove_tree(identity_of(state, "relay").key));
  BOOST_TEST(fingerprint() != first);
  struct stat status{};
  ::stat(node.key.c_str(), &status);
  BOOST_TEST((status.st_mode & 0077) == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_link_is_resolved_even_after_a_missing_folder, Scratch) {
  must(make_folders(path() / "real"));
  std::filesystem::create_directory_symlink("real", path() / "link");
  BOOST_TEST(resolved(path() / "missing/../link/new") == resolved(path()) / "real/new");
}

BOOST_FIXTURE_TEST_CASE(a_socket_works_in_a_folder_with_a_long_name, Scratch) {
  const auto socket = path() / std::string(200, 'x') / "controller.sock";
  must(make_folders(socket.parent_path()));
  const auto listener = must(listen_unix(socket));
  BOOST_TEST(peer_is_owner(must(connect_unix(socket)).get()));
}

}  // namespace paddock::testing
