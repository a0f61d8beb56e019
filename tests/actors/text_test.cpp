#include "base/text.hpp"

#include "base/glob.hpp"
#include "base/units.hpp"
#include "support/testing.hpp"

namespace paddock::testing {

BOOST_AUTO_TEST_CASE(text_from_an_agent_cannot_steer_a_terminal) {
  BOOST_TEST(printable("a\x1b[2J\r\n\xc2\x9b\xff é日") == "a\\x1b[2J\\x0d\\n\\u009b\\xff é日");
  BOOST_TEST(printable(std::string{'\xe2', '\x80', '\xae'}) == "\\u202e");
  BOOST_TEST(printable_lines("a\n\tb\a") == "a\n\tb\\x07");
}

BOOST_AUTO_TEST_CASE(only_well_formed_utf8_is_utf8) {
  BOOST_TEST(is_utf8("aé日😀"));
  for (const auto* bytes : {"\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe6\x97", "\x80"})
    BOOST_TEST(!is_utf8(bytes));
  BOOST_TEST(to_valid_utf8("a\xffz") == "a\ufffdz");
  BOOST_TEST(shortened("日本", 4) == "日...");
}

BOOST_AUTO_TEST_CASE(a_misspelling_gets_a_suggestion_and_a_stranger_does_not) {
  const std::vector<std::string> keys{"editable", "limits", "grade", "run"};
  BOOST_TEST(closest_match("editible", keys).value_or("") == "editable");
  BOOST_TEST(closest_match("Garde", keys).value_or("") == "grade");
  BOOST_TEST(!closest_match("colour", keys));
}

BOOST_AUTO_TEST_CASE(a_placeholder_inside_a_value_stays_text) {
  const Placeholders values{{"prompt", "say {key}"}, {"key", "secret"}};
  BOOST_TEST(expand_placeholders(R"({"a": "{prompt}", "b": {other}} {{key}} {)", values) ==
             R"({"a": "say {key}", "b": {other}} {secret} {)");
  BOOST_TEST(expand_placeholders("${key}", values) == "${key}");
}

BOOST_AUTO_TEST_CASE(globs_keep_to_their_folders_unless_told_otherwise) {
  BOOST_TEST(path_matches("*.py", "a.py"));
  BOOST_TEST(!path_matches("*.py", "src/a.py"));
  BOOST_TEST(path_matches("**/*.py", "a.py"));
  BOOST_TEST(path_matches("src/**/*.py", "src/x/y/a.py"));
  BOOST_TEST(path_matches("./src/", "src/x/a.c"));
  BOOST_TEST(!path_matches("src", "src2/a.c"));
  BOOST_TEST(path_matches("pages/[id].js", "pages/[id].js"));
  BOOST_TEST(path_matches("/src//./a.c", "src/a.c"));
  BOOST_TEST(path_matches("src/**", "src"));
  BOOST_TEST(path_matches("**/a.c", "**/x/a.c"));
  BOOST_TEST(path_matches("src/\\a.?", "src/a.c"));
  BOOST_TEST(path_matches("\\a", "a"));
  BOOST_TEST(!path_matches("src/a.c", "src"));
}

BOOST_AUTO_TEST_CASE(amounts_are_read_exactly_or_refused) {
  BOOST_TEST(must(parse_duration("1h 30m")).count() == 5'400'000);
  BOOST_TEST(must(parse_duration("2.5")).count() == 2500);
  BOOST_TEST(must(parse_size("1.5 GiB")) == 1536 * MiB);
  BOOST_TEST(must(parse_usd("$0.35")) == 350'000U);
  BOOST_TEST(must(parse_usd(".000001")) == 1U);
  for (const auto* bad : {"", "0", "-1s", "s", "31d", "1x", "1e3", "99999999999999999999s"})
    BOOST_TEST(!parse_duration(bad), bad);
  for (const auto* bad : {"", "-1", "1,5", "0.0000001", "nan", "1000001"}) BOOST_TEST(!parse_usd(bad), bad);
  CHECK_CONTAINS(refusal(parse_size("512")), "512MiB");
  BOOST_TEST(format_usd(1'063'762) == "$1.063762");
  BOOST_TEST(format_usd(5'000'000) == "$5.00");
}

}  // namespace paddock::testing
