#include "judge/runners/swe_bench_logs.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace paddock::node {

namespace {

namespace swe_logs {

constexpr auto nowhere = std::string_view::npos;

struct StatusWord {
  std::string_view word;
  TestStatus status;
};
constexpr std::array<StatusWord, 5> status_words{{{"PASSED", TestStatus::passed},
                                                  {"XFAIL", TestStatus::passed},
                                                  {"FAILED", TestStatus::failed},
                                                  {"ERROR", TestStatus::failed},
                                                  {"SKIPPED", TestStatus::skipped}}};

/// A carriage return ends a line too, as it does for Python.
template <class Use>
void each_line(std::string_view log, Use use) {
  while (!log.empty()) {
    const auto end = std::min(log.find_first_of("\r\n"), log.size());
    use(log.substr(0, end));
    log.remove_prefix(std::min(log.size(), end + (log.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != nowhere; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string_view before(std::string_view text, std::string_view mark) { return text.substr(0, text.find(mark)); }

void mention(TestOutcomes& found, std::string_view name, TestStatus status) {
  found.push_back({std::string(name), status});
}

void mention(TestOutcomes& found, std::string_view name, std::string_view word) {
  const auto* known = std::ranges::find(status_words, word, &StatusWord::word);
  if (known != status_words.end()) mention(found, name, known->status);
}

bool starts_with_status(std::string_view line) {
  return std::ranges::any_of(status_words, [&](const auto& each) { return line.starts_with(each.word); });
}

/// "SKIPPED [3] tests/test_a.py:10: why" counts tests, and names none.
bool is_count_of_skips(const std::vector<std::string_view>& parts) {
  const auto count = parts[1];
  return parts[0] == "SKIPPED" && count.starts_with('[') && count.ends_with(']') &&
         parse_unsigned(count.substr(1, count.size() - 2));
}

/// "PASSED name", where the name stops at its first space.
void read_status_line(std::string_view line, TestOutcomes& found) {
  if (!starts_with_status(line)) return;
  const auto text = line.starts_with("FAILED") ? replaced(line, " - ", " ") : std::string(line);
  const auto parts = words(text);
  if (parts.size() > 1 && !is_count_of_skips(parts)) mention(found, parts[1], parts[0]);
}

TestOutcomes pytest(std::string_view log) {
  TestOutcomes found;
  each_line(log, [&](std::string_view line) { read_status_line(line, found); });
  return found;
}

/// A parameter that is an absolute path keeps only its last name.
TestOutcomes pytest_options(std::string_view log) {
  auto found = pytest(log);
  for (auto& test : found) {
    const auto open = test.name.find('[');
    const auto close = test.name.rfind(']');
    if (open == nowhere || close == nowhere || close < open) continue;
    auto option = test.name.substr(open + 1, close - open - 1);
    if (option.starts_with('/') && !option.starts_with("//") && !option.contains('*')) {
      option.erase(0, option.rfind('/'));
    }
    test.name = formatted("{}[{}]", test.name.substr(0, open), option);
  }
  return found;
}

TestOutcomes matplotlib(std::string_view log) {
  return pytest(replaced(replaced(log, "MouseButton.LEFT", "1"), "MouseButton.RIGHT", "3"));
}

/// As SWE-bench's own parser has it, which leaves in a colour that has more than one number.
std::string without_simple_colours(std::string_view line) {
  std::string plain;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const auto end = line[at] == '[' ? line.find_first_not_of("0123456789", at + 1) : nowhere;
    if (end != nowhere && end > at + 1 && line[end] == 'm') {
      at = end;
    } else if (line[at] == '\0' || static_cast<unsigned char>(line[at]) >= ' ') {
      plain += line[at];
    }
  }
  return plain;
}

/// Names may have spaces, and the status may come last.
TestOutcomes pytest_v2(std::string_view log) {
  TestOutcomes found;
  each_line(log, [&](std::string_view coloured) {
    const auto line = without_simple_colours(coloured);
    const auto parts = words(line.starts_with("FAILED") ? before(line, " - ") : std::string_view(line));
    if (parts.size() < 2) return;
    if (!starts_with_status(line)) {
      if (!line.ends_with(' ')) mention(found, join(std::span(parts).first(parts.size() - 1), " "), parts.back());
    } else if (!is_count_of_skips(parts)) {
      mention(found, join(std::span(parts).subspan(1), " "), parts.front());
    }
  });
  return found;
}

TestOutcomes seaborn(std::string_view log) {
  TestOutcomes found;
  each_line(log, [&](std::string_view line) {
    const auto parts = words(line);
    if (parts.size() < 2) return;
    if (line.starts_with("FAILED")) {
      mention(found, parts[1], TestStatus::failed);
    } else if (line.contains(" PASSED ")) {
      if (parts[1] == "PASSED") mention(found, parts[0], TestStatus::passed);
    } else if (line.starts_with("PASSED")) {
      mention(found, parts[1], TestStatus::passed);
    }
  });
  return found;
}

TestOutcomes sympy(std::string_view log) {
  TestOutcomes found;
  // A failure is headed "____ sympy/core/tests/test_a.py:test_b ____".
  each_line(log, [&](std::string_view line) {
    const auto first = line.find(' ');
    const auto last = line.rfind(' ');
    if (first == last) return;
    const auto heading = line.substr(first + 1, last - first - 1);
    if (heading.contains(".py:")) mention(found, heading, TestStatus::failed);
  });
  each_line(log, [&](std::string_view padded) {
    const auto line = trim(padded);
    if (!line.starts_with("test_")) return;
    if (line.ends_with(" E") || line.ends_with(" F")) mention(found, words(line)[0], TestStatus::failed);
    if (line.ends_with(" ok")) mention(found, words(line)[0], TestStatus::passed);
  });
  return found;
}

void read_django_verdict(std::string_view line, TestOutcomes& found) {
  for (const std::string_view ending : {" ... ok", " ... OK", " ...  OK"}) {
    if (!line.ends_with(ending)) continue;
    // One instance prints a migration on the line of this test.
    if (line.starts_with("Applying sites.0002_alter_domain_unique...test_no_migrations")) {
      line = line.substr(line.find("...") + 3);
    }
    mention(found, line.substr(0, line.size() - ending.size()), TestStatus::passed);
  }
  if (line.contains(" ... skipped")) mention(found, before(line, " ... skipped"), TestStatus::skipped);
  for (const std::string word : {"FAIL", "ERROR"}) {
    if (line.ends_with(" ... " + word)) mention(found, before(line, " ... " + word), TestStatus::failed);
    if (!line.starts_with(word + ":")) continue;
    if (const auto parts = words(line); parts.size() > 1) mention(found, parts[1], TestStatus::failed);
  }
}

/// Django's own start-up talk can come between a test's name and its "ok".
void read_interrupted_django_tests(std::string_view log, TestOutcomes& found) {
  constexpr std::string_view greeting = " ... Testing against Django installed in ";
  std::optional<std::string_view> waiting;
  std::string_view previous;
  each_line(log, [&](std::string_view line) {
    if (waiting && line == "ok" && previous.ends_with(" silenced).")) {
      mention(found, *std::exchange(waiting, std::nullopt), TestStatus::passed);
    }
    if (!waiting && line.contains(greeting)) waiting = before(line, greeting);
    previous = line;
  });
}

TestOutcomes django(std::string_view log) {
  constexpr std::string_view wrapped_test = "--version is equivalent to version";
  TestOutcomes found;
  std::optional<std::string_view> begun;
  each_line(log, [&](std::string_view padded) {
    const auto line = trim(padded);
    if (line.contains(wrapped_test)) mention(found, wrapped_test, TestStatus::passed);
    if (line.contains(" ... ")) begun = before(line, " ... ");
    read_django_verdict(line, found);
    // Once is enough: a long name and many such lines would otherwise fill the memory.
    if (begun && line.starts_with("ok")) mention(found, *std::exchange(begun, std::nullopt), TestStatus::passed);
  });
  read_interrupted_django_tests(log, found);
  return found;
}

constexpr auto parsers = std::to_array<SweBenchParser>({
    {"parse_log_pytest", pytest},
    {"parse_log_astroid", pytest},
    {"parse_log_flask", pytest},
    {"parse_log_marshmallow", pytest},
    {"parse_log_pvlib", pytest},
    {"parse_log_pyvista", pytest},
    {"parse_log_sqlfluff", pytest},
    {"parse_log_xarray", pytest},
    {"parse_log_pytest_options", pytest_options},
    {"parse_log_pydicom", pytest_options},
    {"parse_log_pylint", pytest_options},
    {"parse_log_requests", pytest_options},
    {"parse_log_pytest_v2", pytest_v2},
    {"parse_log_astropy", pytest_v2},
    {"parse_log_scikit", pytest_v2},
    {"parse_log_sphinx", pytest_v2},
    {"parse_log_django", django},
    {"parse_log_matplotlib", matplotlib},
    {"parse_log_seaborn", seaborn},
    {"parse_log_sympy", sympy},
});

}  // namespace swe_logs

}  // namespace

std::span<const SweBenchParser> swe_bench_parsers() { return swe_logs::parsers; }

}  // namespace paddock::node
